//! ACLs in zkCli's notation.

use serde_json::{Value, json};
use zabra_client::AclEntry;
use zabra_wire::Perms;

use crate::output::joined;

const LETTERS: [(char, Perms); 5] = [
    ('c', Perms::CREATE),
    ('d', Perms::DELETE),
    ('r', Perms::READ),
    ('w', Perms::WRITE),
    ('a', Perms::ADMIN),
];

#[derive(Clone)]
pub struct AclText(pub Vec<AclEntry>);

/// Reads `scheme:id:perms[,...]`. The id may hold colons and, as the subject of a certificate, commas.
pub fn parse(text: &str) -> Result<AclText, String> {
    let (mut entries, mut pending) = (Vec::new(), Vec::new());
    for piece in text.split(',') {
        pending.push(piece);
        if let Some(entry) = parse_entry(&pending.join(",")) {
            entries.push(entry);
            pending.clear();
        }
    }
    if pending.is_empty() {
        Ok(AclText(entries))
    } else {
        Err("expected SCHEME:ID:PERMS[,...], with PERMS out of cdrwa".into())
    }
}

fn parse_entry(text: &str) -> Option<AclEntry> {
    let (scheme, rest) = text.split_once(':')?;
    let (id, letters) = rest.rsplit_once(':')?;
    let add =
        |perms, letter| LETTERS.iter().find(|(known, _)| *known == letter).map(|&(_, perm)| perms | perm);
    Some(AclEntry { scheme: scheme.into(), id: id.into(), perms: letters.chars().try_fold(Perms(0), add)? })
}

/// As [`parse`] reads it.
pub fn to_line(acl: impl IntoIterator<Item: Into<AclEntry>>) -> String {
    joined(
        acl.into_iter().map(Into::into).map(|it| format!("{}:{}:{}", it.scheme, it.id, letters(it.perms))),
        ",",
    )
}

/// As zkCli prints it.
pub fn to_text(acl: &[AclEntry]) -> String {
    joined(acl.iter().map(|it| format!("'{},'{}\n: {}", it.scheme, it.id, letters(it.perms))), "\n")
}

pub fn to_json(acl: &[AclEntry]) -> Value {
    acl.iter().map(|it| json!({ "scheme": it.scheme, "id": it.id, "perms": letters(it.perms) })).collect()
}

fn letters(perms: Perms) -> String {
    LETTERS.iter().filter(|(_, perm)| perms.intersects(*perm)).map(|(letter, _)| letter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_hold_colons_and_commas() {
        let text = "digest:ann:c2VjcmV0:cdrwa,x509:CN=ann,O=Shop:r,auth::w";
        let AclText(acl) = parse(text).unwrap();
        assert_eq!(
            acl.iter().map(|it| it.id.as_str()).collect::<Vec<_>>(),
            ["ann:c2VjcmV0", "CN=ann,O=Shop", ""]
        );
        assert_eq!(to_line(acl), text);
        assert!(parse("world:anyone:rx").is_err() && parse("world:anyone").is_err());
    }
}
