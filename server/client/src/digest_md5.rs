//! The client's side of SASL DIGEST-MD5 (RFC 2831), with the realm and URI that ZooKeeper fixes.

use md5::{Digest, Md5};

const REALM: &str = "zk-sasl-md5";
const URI: &str = "zookeeper/zk-sasl-md5";

pub struct Exchange {
    pub response: String,
    /// What a server that knows the password answers.
    pub expected: String,
}

pub fn respond(challenge: &[u8], user: &str, password: &str) -> Option<Exchange> {
    let (_, rest) = str::from_utf8(challenge).ok()?.split_once("nonce=\"")?;
    let (nonce, _) = rest.split_once('"')?;
    let cnonce = hex::encode(rand::random::<[u8; 16]>());
    let secret = Md5::digest([hashed_form(user), REALM.into(), hashed_form(password)].join(&b':'));
    let session = hex::encode(Md5::digest([&secret[..], nonce.as_bytes(), cnonce.as_bytes()].join(&b':')));
    let proof = |method: &str| {
        let request = hex::encode(Md5::digest(format!("{method}:{URI}")));
        hex::encode(Md5::digest(format!("{session}:{nonce}:00000001:{cnonce}:auth:{request}")))
    };
    let user = user.replace('\\', r"\\").replace('"', r#"\""#);
    let response = format!(
        "charset=utf-8,username=\"{user}\",realm=\"{REALM}\",nonce=\"{nonce}\",nc=00000001,cnonce=\"{cnonce}\",\
         digest-uri=\"{URI}\",response={},qop=auth",
        proof("AUTHENTICATE")
    );
    Some(Exchange { response, expected: format!("rspauth={}", proof("")) })
}

/// The RFC hashes text in ISO 8859-1 where it can.
fn hashed_form(text: &str) -> Vec<u8> {
    text.chars().map(u8::try_from).collect::<Result<_, _>>().unwrap_or_else(|_| text.into())
}
