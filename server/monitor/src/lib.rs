//! Four-letter words, admin commands and metrics.
