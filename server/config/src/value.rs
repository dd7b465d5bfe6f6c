//! The forms that values take. Each parser fails with a description of what it expected.

use std::{net::IpAddr, num::NonZeroU32, path::PathBuf, time::Duration};

pub(crate) type Parsed<T> = Result<T, String>;

/// Apache keeps its numbers, and clients their timeouts, in Java's `int`.
pub(crate) const INT_MAX: u32 = i32::MAX as u32;

pub(crate) fn text(value: &str) -> Parsed<String> {
    Ok(value.to_owned())
}

pub(crate) fn path(value: &str) -> Parsed<PathBuf> {
    if value.starts_with(['"', '\'']) { Err("a path without quotes".to_owned()) } else { Ok(value.into()) }
}

pub(crate) fn flag(value: &str) -> Parsed<bool> {
    one_of(value, &[("true", true), ("false", false), ("yes", true), ("no", false)])
}

pub(crate) fn one_of<T: Copy>(value: &str, choices: &[(&str, T)]) -> Parsed<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)).map(|(_, choice)| *choice).ok_or_else(
        || format!("one of {}", choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")),
    )
}

pub(crate) fn list(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub(crate) fn port(value: &str) -> Parsed<u16> {
    value.parse().map_err(|_| "a port from 0 to 65535".to_owned())
}

/// A name or an IP address, which loses its brackets.
pub(crate) fn host(value: &str) -> Parsed<String> {
    let host = value.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(value);
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    if is_name || host.parse::<IpAddr>().is_ok() {
        Ok(host.to_owned())
    } else {
        Err("a host name or an IP address, without a port".to_owned())
    }
}

pub(crate) fn at_least(least: u32, value: &str) -> Parsed<u32> {
    let number = value.parse().ok().filter(|number| (least..=INT_MAX).contains(number));
    number.ok_or_else(|| format!("a whole number from {least} to {INT_MAX}"))
}

pub(crate) fn positive(value: &str) -> Parsed<u32> {
    at_least(1, value)
}

/// Zero and negative numbers mean none.
pub(crate) fn limit(value: &str) -> Parsed<Option<NonZeroU32>> {
    let number: i32 = value.parse().map_err(|_| format!("a whole number up to {INT_MAX}, or 0 for none"))?;
    Ok(u32::try_from(number).ok().and_then(NonZeroU32::new))
}

pub(crate) fn millis(value: &str) -> Parsed<Duration> {
    millis_from(0, value)
}

pub(crate) fn positive_millis(value: &str) -> Parsed<Duration> {
    millis_from(1, value)
}

pub(crate) fn millis_from(least: u32, value: &str) -> Parsed<Duration> {
    let millis = at_least(least, value).map_err(|expected| format!("milliseconds, as {expected}"))?;
    Ok(Duration::from_millis(millis.into()))
}
