//! Distinguished names as Java's `X500Principal.getName` prints them, which is how `x509` ACLs hold them.

use x509_parser::{
    asn1_rs::{Any, Tag, ToDer},
    x509::{AttributeTypeAndValue, X509Name},
};

/// Every other attribute is printed as its number, with its value in hex.
const KEYWORDS: [(&str, &str); 9] = [
    ("2.5.4.3", "CN"),
    ("2.5.4.6", "C"),
    ("2.5.4.7", "L"),
    ("2.5.4.8", "ST"),
    ("2.5.4.9", "STREET"),
    ("2.5.4.10", "O"),
    ("2.5.4.11", "OU"),
    ("0.9.2342.19200300.100.1.1", "UID"),
    ("0.9.2342.19200300.100.1.25", "DC"),
];

pub(super) fn print(name: &X509Name<'_>) -> Option<String> {
    let parts =
        name.iter().map(|part| Some(part.iter().map(attribute).collect::<Option<Vec<_>>>()?.join("+")));
    let mut parts = parts.collect::<Option<Vec<_>>>()?;
    parts.reverse();
    Some(parts.join(","))
}

fn attribute(attribute: &AttributeTypeAndValue<'_>) -> Option<String> {
    let number = attribute.attr_type().to_id_string();
    let keyword = KEYWORDS.iter().find(|(known, _)| *known == number).map(|(_, keyword)| *keyword);
    let value = match keyword.and_then(|_| text(attribute.attr_value())) {
        Some(text) => escape(&text),
        None => format!("#{}", hex::encode(attribute.attr_value().to_der_vec().ok()?)),
    };
    Some(format!("{}={value}", keyword.unwrap_or(&number)))
}

fn text(value: &Any<'_>) -> Option<String> {
    match value.tag() {
        Tag::Utf8String | Tag::PrintableString | Tag::Ia5String | Tag::GeneralString => {
            String::from_utf8(value.data.to_vec()).ok()
        }
        Tag::TeletexString => Some(value.data.iter().copied().map(char::from).collect()),
        Tag::BmpString => value.as_bmpstring().ok().map(|text| text.string()),
        _ => None,
    }
}

fn escape(text: &str) -> String {
    const BLANK: [char; 2] = [' ', '\r'];
    let inner = text.len() - text.trim_start_matches(BLANK).len()..text.trim_end_matches(BLANK).len();
    let escaped = |(offset, c): (usize, char)| match c {
        '\0' => r"\00".to_owned(),
        _ if r#",=+<>#;"\"#.contains(c) || !inner.contains(&offset) => format!(r"\{c}"),
        _ => c.to_string(),
    };
    text.char_indices().map(escaped).collect()
}
