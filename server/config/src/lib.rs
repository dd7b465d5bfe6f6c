//! Reads zoo.cfg and myid.
