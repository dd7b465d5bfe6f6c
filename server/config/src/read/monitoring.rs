use super::clients::listen_on;
use crate::{
    AdminServer, Clients, Monitoring, Problem, Words, keys,
    settings::Settings,
    value::{self, Parsed},
};

const DEFAULT_ADMIN_PORT: u16 = 8080;
const DEFAULT_METRICS_PORT: u16 = 7000;

pub(super) fn read(settings: &mut Settings, clients: &Clients) -> Result<Monitoring, Problem> {
    Ok(Monitoring {
        words: words(settings, clients)?,
        admin: admin_server(settings)?,
        metrics: serves_prometheus(settings)?
            .then(|| {
                let port = settings.get(keys::METRICS_PORT, value::port)?.unwrap_or(DEFAULT_METRICS_PORT);
                listen_on(settings, keys::METRICS_HOST, port)
            })
            .transpose()?,
    })
}

fn words(settings: &mut Settings, clients: &Clients) -> Result<Words, Problem> {
    let mut words = Words::default();
    for word in value::list(&settings.get(keys::WHITELIST, value::text)?.unwrap_or_default()) {
        if word == "*" || (word.len() == 4 && word.bytes().all(|letter| letter.is_ascii_lowercase())) {
            words.allow(word);
        } else {
            let message =
                format!("{word:?} is ignored; write words of four small letters with commas between, or *");
            settings.warn(keys::WHITELIST, message);
        }
    }
    if clients.read_only_mode {
        // Read-only clients look for a writable member with it.
        words.allow("isro");
    }
    Ok(words)
}

fn admin_server(settings: &Settings) -> Result<Option<AdminServer>, Problem> {
    if settings.get(keys::ADMIN_ENABLE, value::flag)? == Some(false) {
        return Ok(None);
    }
    let port = settings.get(keys::ADMIN_PORT, value::port)?.unwrap_or(DEFAULT_ADMIN_PORT);
    let mut admin = AdminServer::new(listen_on(settings, keys::ADMIN_ADDRESS, port)?);
    settings.set(&mut admin.command_url, keys::ADMIN_URL, url_path)?;
    settings.set(&mut admin.snapshot, keys::ADMIN_SNAPSHOT, value::flag)?;
    settings.set(&mut admin.restore, keys::ADMIN_RESTORE, value::flag)?;
    settings.set(&mut admin.rate_limit, keys::ADMIN_RATE_LIMIT, value::millis)?;
    Ok(Some(admin))
}

fn url_path(text: &str) -> Parsed<String> {
    let path = text.trim_end_matches('/');
    if path.starts_with('/') && path.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c)) {
        Ok(path.to_owned())
    } else {
        Err("a path such as /commands".to_owned())
    }
}

fn serves_prometheus(settings: &mut Settings) -> Result<bool, Problem> {
    let class = settings.get(keys::METRICS_CLASS, value::text)?;
    match class.as_deref().and_then(|class| class.rsplit('.').next()) {
        Some("PrometheusMetricsProvider") => return Ok(true),
        None if settings.has(keys::METRICS_PORT) => return Ok(true),
        None | Some("DefaultMetricsProvider" | "NullMetricsProvider") => {}
        Some(_) => {
            settings.warn(keys::METRICS_CLASS, "ignored: the only provider is PrometheusMetricsProvider")
        }
    }
    Ok(false)
}
