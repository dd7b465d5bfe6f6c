//! The service's long-term keys, from a keytab as MIT, Heimdal and Active Directory write it.

use std::path::Path;

use super::{
    crypto::{Key, Usage},
    messages::Encrypted,
    names::Principal,
};
use crate::{SaslError, SetupError, cursor::Cursor, watched::Files};

const MAGIC: u16 = 0x0502;
/// The JAAS option that names the file.
const OPTION: &str = "keyTab";

pub(crate) struct Keytab(Vec<(Principal, Key)>);

impl Keytab {
    /// Takes the keys of `principal`, which may lack its realm, or be `*` for all.
    pub fn read(files: &mut Files, path: &Path, principal: &str) -> Result<Self, SetupError> {
        let fault = |message: String| SetupError::in_file(path, OPTION, message);
        let mut keys = parse(&files.read(path, OPTION)?)
            .ok_or_else(|| fault("this is no keytab, or it is damaged; export it again".to_owned()))?;
        keys.retain(|(owner, _)| ["*", &owner.to_string(), &owner.without_realm()].contains(&principal));
        if keys.is_empty() {
            return Err(fault(format!(
                "there is no AES key of {principal:?}; compare with what klist -ke shows"
            )));
        }
        Ok(Self(keys))
    }

    /// A ticket's service and key version are not protected, so the key that opens it says whose it is.
    pub(super) fn open(&self, ticket: &Encrypted<'_>) -> Result<(&Principal, Vec<u8>), SaslError> {
        self.0
            .iter()
            .filter(|(_, key)| key.encryption_type() == ticket.encryption_type)
            .find_map(|(owner, key)| {
                Some((owner, key.decrypt(Usage::Ticket, ticket.cipher.as_bytes()).ok()?))
            })
            .ok_or(SaslError::NoKey)
    }
}

/// The AES keys in a keytab.
fn parse(bytes: &[u8]) -> Option<Vec<(Principal, Key)>> {
    let mut file = Cursor(bytes);
    file.u16().filter(|magic| *magic == MAGIC)?;
    let mut keys = Vec::new();
    while !file.0.is_empty() {
        let size = file.u32()?.cast_signed();
        let mut entry = Cursor(file.take(size.unsigned_abs() as usize)?);
        // A removed entry leaves a hole with a negative size.
        if size <= 0 {
            continue;
        }
        let count = entry.u16()?;
        let realm = entry.short_field()?;
        let parts = (0..count).map(|_| entry.short_field()).collect::<Option<Vec<_>>>()?;
        // The name's type, the time of export and the key's version.
        entry.take(4 + 4 + 1)?;
        let key = Key::new(entry.u16()?.into(), entry.short_field()?);
        keys.extend(Principal::new(&parts, realm).zip(key));
    }
    Some(keys)
}
