use crate::{
    Auth, DigestAlgorithm, Kerberos, Problem, Sasl, Scheme, Secret, keys,
    settings::Settings,
    value::{self, Parsed},
};

pub(super) fn read(settings: &mut Settings, serves_tls: bool) -> Result<Auth, Problem> {
    let providers = providers(settings)?;
    let mut auth = Auth {
        super_digests: settings.get(keys::SUPER_DIGEST, super_digests)?.unwrap_or_default(),
        super_user_dir: settings.get(keys::SUPER_USER_DIR, value::path)?,
        sasl: sasl(settings, providers.contains(&Scheme::Sasl))?,
        x509_acls: serves_tls || providers.contains(&Scheme::X509),
        x509_super_user: settings.get(keys::X509_SUPER_USER, value::text)?,
        ..Auth::default()
    };
    settings.set(&mut auth.digest, keys::DIGEST_ALGORITHM, |name| digest_algorithm(name).map(Some))?;
    if settings.get(keys::DIGEST_ENABLED, value::flag)? == Some(false) {
        auth.digest = None;
    }
    auth.required = required(settings, &auth)?;
    Ok(auth)
}

fn providers(settings: &Settings) -> Result<Vec<Scheme>, Problem> {
    let schemes = settings.matching(keys::AUTH_PROVIDERS).map(|entry| {
        match entry.value.strip_prefix("org.apache.zookeeper.server.auth.") {
            Some("DigestAuthenticationProvider") => Ok(Scheme::Digest),
            Some("IPAuthenticationProvider") => Ok(Scheme::Ip),
            Some("SASLAuthenticationProvider") => Ok(Scheme::Sasl),
            Some("X509AuthenticationProvider") => Ok(Scheme::X509),
            _ => Err(entry.problem(format!(
                "not supported: {:?} is none of Apache's digest, IP, SASL and X509 providers; remove it",
                entry.value
            ))),
        }
    });
    schemes.collect()
}

fn sasl(settings: &Settings, has_provider: bool) -> Result<Sasl, Problem> {
    let super_users = settings.matching(keys::SUPER_USER).chain(settings.matching(keys::MORE_SUPER_USERS));
    Ok(Sasl {
        acls: has_provider || settings.has(keys::USERS_DIR) || settings.has(keys::SUPER_USER_DIR),
        // Java also takes a file URL, and a second `=` to say that no other file counts.
        jaas_file: settings.get(keys::JAAS_FILE, |text| {
            value::path(text.trim_start_matches('=').trim_start_matches("file:"))
        })?,
        jaas_section: settings.get(keys::JAAS_SECTION, value::text)?,
        users_dir: settings.get(keys::USERS_DIR, value::path)?,
        super_users: super_users.map(|entry| entry.value.clone()).collect(),
        allow_failed: settings.is_on(keys::ALLOW_SASL_FAILED)?,
        kerberos: Kerberos {
            auth_to_local: settings.get(keys::AUTH_TO_LOCAL, value::text)?,
            remove_host: settings.is_on(keys::REMOVE_HOST)?,
            remove_realm: settings.is_on(keys::REMOVE_REALM)?,
            default_realm: settings.get(keys::KERBEROS_REALM, value::text)?,
        },
    })
}

fn required(settings: &mut Settings, auth: &Auth) -> Result<Vec<Scheme>, Problem> {
    let (key, schemes) = if settings.is_on(keys::REQUIRE_SASL)? {
        (keys::REQUIRE_SASL, vec![Scheme::Sasl])
    } else if settings.is_on(keys::ENFORCE_AUTH)? {
        let missing =
            || settings.problem(keys::ENFORCE_SCHEMES, "missing; list the schemes to enforce, such as sasl");
        (keys::ENFORCE_SCHEMES, settings.get(keys::ENFORCE_SCHEMES, schemes)?.ok_or_else(missing)?)
    } else {
        if settings.has(keys::ENFORCE_SCHEMES) && !settings.has(keys::ENFORCE_AUTH) {
            settings.warn(keys::ENFORCE_SCHEMES, "nothing is enforced; add enforce.auth.enabled=true");
        }
        return Ok(Vec::new());
    };
    let has_users =
        auth.sasl.jaas_file.is_some() || auth.sasl.users_dir.is_some() || auth.super_user_dir.is_some();
    for scheme in &schemes {
        let fix = match scheme {
            Scheme::Sasl if !has_users => format!("set {} or {}", keys::JAAS_FILE, keys::USERS_DIR),
            Scheme::X509 if !auth.x509_acls => format!("set {}", keys::SECURE_PORT),
            Scheme::Digest if auth.digest.is_none() => format!("remove {}", keys::DIGEST_ENABLED),
            _ => continue,
        };
        return Err(settings.problem(key, format!("no client can authenticate by {}; {fix}", scheme.name())));
    }
    Ok(schemes)
}

fn schemes(text: &str) -> Parsed<Vec<Scheme>> {
    let schemes: Option<Vec<_>> = value::list(text).map(Scheme::from_name).collect();
    let expected = || "some of digest, ip, sasl and x509, with commas between".to_owned();
    schemes.filter(|schemes| !schemes.is_empty()).ok_or_else(expected)
}

fn super_digests(text: &str) -> Parsed<Vec<Secret>> {
    let digests: Option<_> =
        value::list(text).map(|item| item.contains(':').then(|| Secret::new(item))).collect();
    digests.ok_or_else(|| "user:digest, where digest is the hash of user:password in base64".to_owned())
}

fn digest_algorithm(name: &str) -> Parsed<DigestAlgorithm> {
    use DigestAlgorithm::*;
    value::one_of(
        &name.to_ascii_uppercase().replace("SHA-", "SHA"),
        &[
            ("SHA1", Sha1),
            ("SHA256", Sha256),
            ("SHA384", Sha384),
            ("SHA512", Sha512),
            ("SHA3-256", Sha3_256),
            ("SHA3-384", Sha3_384),
            ("SHA3-512", Sha3_512),
        ],
    )
}
