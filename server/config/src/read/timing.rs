use std::time::Duration;

use crate::{Problem, Timing, keys, settings::Settings, value};

const DEFAULT_TICK: Duration = Duration::from_secs(3);
const LONGEST_SESSION: Duration = Duration::from_millis(value::INT_MAX as u64);
/// Ten heartbeats must fit into an election timeout.
const LEAST_ELECTION_MILLIS: u32 = 10;

pub(super) fn read(settings: &mut Settings) -> Result<Timing, Problem> {
    let tick = settings.get(keys::TICK_TIME, value::positive_millis)?.unwrap_or(DEFAULT_TICK);
    let mut timing = Timing::from_tick(tick);
    let ticks = |count: &str| value::positive(count).map(|count| tick * count);
    settings.set(&mut timing.init_limit, keys::INIT_LIMIT, ticks)?;
    settings.set(&mut timing.sync_limit, keys::SYNC_LIMIT, ticks)?;
    settings.set(&mut timing.drain_time, keys::DRAIN_TIME, value::millis)?;

    let asked =
        settings.get(keys::ELECTION_TIMEOUT, |text| value::millis_from(LEAST_ELECTION_MILLIS, text))?;
    timing.election_timeout = asked.unwrap_or(Timing::ELECTION_TIMEOUT).min(timing.sync_limit);
    if asked.is_some_and(|asked| asked > timing.sync_limit) {
        let message =
            format!("lowered to syncLimit x tickTime, {:?}; raise syncLimit too", timing.sync_limit);
        settings.warn(keys::ELECTION_TIMEOUT, message);
    }

    for (key, bound) in [
        (keys::MIN_SESSION_TIMEOUT, &mut timing.min_session_timeout),
        (keys::MAX_SESSION_TIMEOUT, &mut timing.max_session_timeout),
    ] {
        let given =
            settings.get(key, |text| (text != "-1").then(|| value::positive_millis(text)).transpose())?;
        *bound = given.flatten().unwrap_or(*bound).min(LONGEST_SESSION);
    }
    let Timing { min_session_timeout: min, max_session_timeout: max, .. } = timing;
    if min > max {
        let key = if settings.has(keys::MAX_SESSION_TIMEOUT) {
            keys::MAX_SESSION_TIMEOUT
        } else {
            keys::MIN_SESSION_TIMEOUT
        };
        let message = format!(
            "minSessionTimeout ({min:?}) exceeds maxSessionTimeout ({max:?}); set both, the minimum no higher"
        );
        return Err(settings.problem(key, message));
    }
    Ok(timing)
}
