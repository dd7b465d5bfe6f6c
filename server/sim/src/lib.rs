//! A seeded simulator around the production replica.
