//! Values as Apache prints them.

use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Utc};

pub fn whole_millis(micros: u64) -> u64 {
    micros / 1000
}

pub fn millis(micros: f64) -> f64 {
    micros / 1000.0
}

/// Rounded to the four decimals of an average.
pub fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

pub fn unix_millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}

pub fn date(time: SystemTime, format: &str) -> String {
    DateTime::<Utc>::from(time).format(format).to_string()
}

/// A client's text, made safe for a line on a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    text.chars().for_each(|c| if c.is_control() { safe.extend(c.escape_default()) } else { safe.push(c) });
    safe
}

/// The text of each item, end to end.
pub fn concat<T>(items: impl IntoIterator<Item = T>, text: impl FnMut(T) -> String) -> String {
    items.into_iter().map(text).collect()
}
