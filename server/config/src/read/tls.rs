use crate::{
    ClientAuth, Password, Problem, Secret, Store, Tls, TlsScope, TlsVersion, keys,
    settings::Settings,
    value::{self, Parsed},
};

/// The keys of a store: its location, type, password and password file.
type StoreKeys = [&'static str; 4];

const KEY_STORE: StoreKeys =
    [keys::KEY_STORE, keys::KEY_STORE_TYPE, keys::KEY_STORE_PASSWORD, keys::KEY_STORE_PASSWORD_PATH];
const TRUST_STORE: StoreKeys =
    [keys::TRUST_STORE, keys::TRUST_STORE_TYPE, keys::TRUST_STORE_PASSWORD, keys::TRUST_STORE_PASSWORD_PATH];

pub(super) fn read(settings: &mut Settings, scope: TlsScope) -> Result<Tls, Problem> {
    let key_store = store(settings, scope, KEY_STORE)?.ok_or_else(|| {
        let message = "missing; TLS needs the PEM, PKCS12 or JKS file with this member's key and certificate";
        settings.problem(&scope.key(keys::KEY_STORE), message)
    })?;
    let mut tls = Tls::new(key_store, store(settings, scope, TRUST_STORE)?);
    tls.key_file = settings.get(&scope.key(keys::KEY_FILE), value::path)?;
    settings.set(&mut tls.verify_host_names, &scope.key(keys::HOSTNAME_VERIFICATION), value::flag)?;
    settings.set(&mut tls.versions, &scope.key(keys::PROTOCOL), versions_up_to)?;
    settings.set(&mut tls.versions, &scope.key(keys::ENABLED_PROTOCOLS), listed_versions)?;
    settings.set(&mut tls.cipher_suites, &scope.key(keys::CIPHER_SUITES), |suites| {
        Ok(value::list(suites).map(str::to_owned).collect())
    })?;

    let client_auth = scope.key(keys::CLIENT_AUTH);
    settings.set(&mut tls.client_auth, &client_auth, |text| {
        value::one_of(
            text,
            &[("need", ClientAuth::Need), ("want", ClientAuth::Want), ("none", ClientAuth::None)],
        )
    })?;
    if scope == TlsScope::Peers && tls.client_auth != ClientAuth::Need {
        tls.client_auth = ClientAuth::Need;
        settings.warn(&client_auth, "ignored: peers always need a certificate");
    }
    if tls.trust_store.is_none() && tls.client_auth != ClientAuth::None {
        let or_else = if scope == TlsScope::Clients { ", or set ssl.clientAuth=none" } else { "" };
        let message = format!("missing; name the file with the CAs whose certificates may connect{or_else}");
        return Err(settings.problem(&scope.key(keys::TRUST_STORE), message));
    }
    Ok(tls)
}

fn store(settings: &Settings, scope: TlsScope, keys: StoreKeys) -> Result<Option<Store>, Problem> {
    let [location, format, password, password_file] = keys.map(|key| scope.key(key));
    // The content tells the formats apart, as it does in Java, whose keytool writes PKCS12 to a .jks file.
    settings.get(&format, |text| value::one_of(text, &[("PEM", ()), ("PKCS12", ()), ("JKS", ())]))?;
    let from_text = settings.get(&password, |text| Ok(Password::Text(Secret::new(text))))?;
    let password = settings.get(&password_file, value::path)?.map(Password::File).or(from_text);
    Ok(settings.get(&location, value::path)?.map(|path| Store { path, password }))
}

fn versions_up_to(text: &str) -> Parsed<Vec<TlsVersion>> {
    let both = [TlsVersion::V1_3, TlsVersion::V1_2].as_slice();
    value::one_of(text, &[("TLSv1.3", both), ("TLSv1.2", &[TlsVersion::V1_2]), ("TLS", both)]).map(Vec::from)
}

fn listed_versions(text: &str) -> Parsed<Vec<TlsVersion>> {
    let known = [("TLSv1.3", TlsVersion::V1_3), ("TLSv1.2", TlsVersion::V1_2)];
    let versions: Vec<_> = value::list(text).filter_map(|name| value::one_of(name, &known).ok()).collect();
    if versions.is_empty() {
        Err("TLSv1.3, TLSv1.2 or both, with a comma between".to_owned())
    } else {
        Ok(versions)
    }
}
