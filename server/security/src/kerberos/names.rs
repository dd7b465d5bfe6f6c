//! Principals, and the `auth_to_local` rules that shorten them.

use std::{fmt, sync::LazyLock};

use regex::{Captures, Regex};
use zabra_config::keys;

use crate::SetupError;

/// `DEFAULT` or `RULE:[parts:format](filter)s/from/to/g`.
static RULE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:DEFAULT|RULE:\[([12]):([^\]]*)\](?:\(([^)]*)\))?(?:s/([^/]*)/([^/]*)/(g)?)?)\s*")
        .expect("the pattern is valid")
});

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$([0-9])").expect("the pattern is valid"));

/// `name[/host]@realm`
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Principal {
    name: String,
    host: Option<String>,
    pub realm: String,
}

impl Principal {
    /// `None` for a name that could be mistaken for another once it is written out.
    pub fn new(parts: &[&[u8]], realm: &[u8]) -> Option<Self> {
        let text =
            |bytes: &[u8]| str::from_utf8(bytes).ok().filter(|text| is_simple(text)).map(str::to_owned);
        let (name, host) = match parts {
            [name] => (text(name)?, None),
            [name, host] => (text(name)?, Some(text(host)?)),
            _ => return None,
        };
        Some(Self { name, host, realm: text(realm)? })
    }

    pub fn without_realm(&self) -> String {
        self.host.as_ref().map_or_else(|| self.name.clone(), |host| format!("{}/{host}", self.name))
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.without_realm(), self.realm)
    }
}

fn is_simple(name: &str) -> bool {
    !name.is_empty() && !name.contains(['/', '@'])
}

pub(super) struct Naming {
    rules: Vec<Rule>,
    settings: zabra_config::Kerberos,
}

impl Naming {
    pub fn new(settings: &zabra_config::Kerberos) -> Result<Self, SetupError> {
        let mut rest = settings.auth_to_local.as_deref().unwrap_or("DEFAULT");
        let mut rules = Vec::new();
        while !rest.is_empty() {
            let fault = |message| SetupError::in_setting(keys::AUTH_TO_LOCAL, message);
            let rule = RULE.captures(rest).ok_or_else(|| {
                fault(format!(
                    "{rest:?} is not valid; write DEFAULT or RULE:[parts:format](filter)s/from/to/"
                ))
            })?;
            rules.push(Rule::new(&rule).map_err(|error| fault(format!("correct the pattern: {error}")))?);
            rest = &rest[rule[0].len()..];
        }
        Ok(Self { rules, settings: settings.clone() })
    }

    /// The `sasl` id of `client`. A principal that no rule shortens keeps its whole name, so that a
    /// user of another realm cannot pass for a local one.
    pub fn id(&self, client: &Principal, service_realm: &str) -> String {
        let default_realm = self.settings.default_realm.as_deref().unwrap_or(service_realm);
        let short = self.rules.iter().find_map(|rule| rule.apply(client, default_realm));
        let Some(name) = short.filter(|name| is_simple(name)) else { return client.to_string() };
        let host = client.host.clone().filter(|_| !self.settings.remove_host);
        let local = Principal { name, host, realm: client.realm.clone() };
        if self.settings.remove_realm { local.without_realm() } else { local.to_string() }
    }
}

enum Rule {
    Default,
    Custom { has_host: bool, format: String, filter: Option<Regex>, substitution: Option<Substitution> },
}

struct Substitution {
    from: Regex,
    to: String,
    /// 0 for every match.
    limit: usize,
}

impl Rule {
    fn new(rule: &Captures<'_>) -> Result<Self, regex::Error> {
        let Some(parts) = rule.get(1) else { return Ok(Self::Default) };
        let substitution = |from| Substitution {
            from,
            // To Java, `$1x` is group 1 and a letter.
            to: PARAMETER.replace_all(&rule[5], "$${$1}").into_owned(),
            limit: usize::from(rule.get(6).is_none()),
        };
        Ok(Self::Custom {
            has_host: parts.as_str() == "2",
            format: rule[2].to_owned(),
            filter: rule
                .get(3)
                .map(|filter| Regex::new(&format!("^(?:{})$", filter.as_str())))
                .transpose()?,
            substitution: rule.get(4).map(|from| Regex::new(from.as_str())).transpose()?.map(substitution),
        })
    }

    fn apply(&self, client: &Principal, default_realm: &str) -> Option<String> {
        let Self::Custom { has_host, format, filter, substitution } = self else {
            return (client.realm == default_realm).then(|| client.name.clone());
        };
        let name = PARAMETER.replace_all(format, |parameter: &Captures<'_>| match &parameter[1] {
            "0" => client.realm.as_str(),
            "1" => client.name.as_str(),
            _ => client.host.as_deref().unwrap_or_default(),
        });
        if *has_host != client.host.is_some() || filter.as_ref().is_some_and(|filter| !filter.is_match(&name))
        {
            return None;
        }
        Some(match substitution {
            Some(Substitution { from, to, limit }) => from.replacen(&name, *limit, to).into_owned(),
            None => name.into_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use zabra_config::Kerberos;

    use super::*;

    fn id(settings: &Kerberos, principal: &str) -> String {
        let (name, realm) = principal.split_once('@').unwrap();
        let parts: Vec<_> = name.split('/').map(str::as_bytes).collect();
        Naming::new(settings).unwrap().id(&Principal::new(&parts, realm.as_bytes()).unwrap(), "HOME")
    }

    #[test]
    fn host_and_realm_go_only_when_asked_and_only_at_home() {
        for (remove_host, remove_realm, expected) in [
            (false, false, "kafka/h@HOME"),
            (true, false, "kafka@HOME"),
            (false, true, "kafka/h"),
            (true, true, "kafka"),
        ] {
            let settings = Kerberos { remove_host, remove_realm, ..Kerberos::default() };
            assert_eq!(id(&settings, "kafka/h@HOME"), expected);
            assert_eq!(id(&settings, "kafka/h@AWAY"), "kafka/h@AWAY");
        }
    }

    #[test]
    fn the_first_rule_that_fits_decides() {
        let rules = "RULE:[1:$1@$0](.*@AWAY)s/@.*// RULE:[2:$2;$1](admin;.*)s/admin;(.*)/$1_root/\n\
                     RULE:[1:$1](a-.*)s/-/_/g RULE:[1:$1@$0](odd@.*) DEFAULT";
        let settings = Kerberos {
            auth_to_local: Some(rules.into()),
            remove_host: true,
            remove_realm: true,
            default_realm: None,
        };
        for (principal, expected) in [
            ("ann@AWAY", "ann"),
            ("ann@AWAY.EVIL", "ann@AWAY.EVIL"),
            ("ann/admin@HOME", "ann_root"),
            ("a-b-c@HOME", "a_b_c"),
            ("odd@HOME", "odd@HOME"),
            ("ann/h@HOME", "ann"),
        ] {
            assert_eq!(id(&settings, principal), expected);
        }
    }

    #[test]
    fn a_bad_rule_is_refused() {
        for rules in ["DEFAULT RULE:[1:$1]/L", "RULE:[1:$1]([)"] {
            assert!(
                Naming::new(&Kerberos { auth_to_local: Some(rules.into()), ..Kerberos::default() }).is_err()
            );
        }
    }

    #[test]
    fn a_part_cannot_smuggle_a_separator() {
        assert_eq!(Principal::new(&[b"kafka/h"], b"HOME"), None);
        assert_eq!(Principal::new(&[b"ann@HOME"], b"AWAY"), None);
    }
}
