//! The server's side of DIGEST-MD5 (RFC 2831), for authentication alone.

use std::{collections::HashMap, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use md5::{Digest, Md5};
use regex::bytes::Regex;
use subtle::ConstantTimeEq;

use crate::SaslError;

const REALM: &str = "zk-sasl-md5";
const URI: &[u8] = b"zookeeper/zk-sasl-md5";
const FIRST_USE: &[u8] = b"00000001";
const MAX_RESPONSE_BYTES: usize = 4096;

/// `name=value` or `name="value"`, with the commas around it.
static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s-u)^[\s,]*([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,"]+))\s*(?:,[\s,]*|$)"#)
        .expect("the pattern is valid")
});

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s-u)\\(.)").expect("the pattern is valid"));

pub(super) struct Challenge {
    nonce: String,
}

impl Challenge {
    pub fn new() -> Self {
        Self { nonce: BASE64_STANDARD.encode(rand::random::<[u8; 30]>()) }
    }

    pub fn token(&self) -> Vec<u8> {
        format!(r#"realm="{REALM}",nonce="{}",charset=utf-8,algorithm=md5-sess"#, self.nonce).into_bytes()
    }
}

pub(super) struct Response(HashMap<Vec<u8>, Vec<u8>>);

impl Response {
    /// Reads a response, and checks that it answers `challenge`.
    pub fn parse(token: &[u8], challenge: &Challenge) -> Result<Self, SaslError> {
        let response = Self::directives(token).ok_or(SaslError::Malformed)?;
        let is_ours = response.field("nonce") == challenge.nonce.as_bytes()
            && response.field("nc") == FIRST_USE
            && response.field("digest-uri").eq_ignore_ascii_case(URI)
            && [REALM.as_bytes(), b""].contains(&response.field("realm"))
            && ["username", "cnonce"].iter().all(|name| !response.field(name).is_empty());
        match response.field("qop") {
            _ if !is_ours => Err(SaslError::Malformed),
            b"auth" | b"" => Ok(response),
            _ => Err(SaslError::SecurityLayer),
        }
    }

    fn directives(mut token: &[u8]) -> Option<Self> {
        if token.len() > MAX_RESPONSE_BYTES {
            return None;
        }
        let mut fields = HashMap::new();
        while !token.is_empty() {
            let directive = DIRECTIVE.captures(token)?;
            let value = ESCAPE.replace_all(directive.get(2).or(directive.get(3))?.as_bytes(), b"$1");
            if fields.insert(directive[1].to_ascii_lowercase(), value.into_owned()).is_some() {
                return None;
            }
            token = &token[directive[0].len()..];
        }
        Some(Self(fields))
    }

    /// Empty if absent.
    fn field(&self, name: &str) -> &[u8] {
        self.0.get(name.as_bytes()).map_or(&[], Vec::as_slice)
    }

    /// An `authzid` goes into the hash, but cannot make the client someone else.
    pub fn user(&self) -> String {
        let name = self.field("username");
        String::from_utf8(name.to_vec()).unwrap_or_else(|_| name.iter().copied().map(char::from).collect())
    }

    /// The server's proof, if the client proved that it knows `password`.
    pub fn verify(&self, password: &str) -> Option<Vec<u8>> {
        // The RFC, which Java follows, hashes text in ISO 8859-1 where it can. Other clients always use UTF-8.
        let encodings: [fn(&str) -> Vec<u8>; 2] = [latin1_if_possible, |text| text.into()];
        let user = self.user();
        let secret = encodings
            .into_iter()
            .map(|encode| md5(&[&encode(&user), self.field("realm"), &encode(password)]))
            .find(|secret| {
                self.proof(secret, "AUTHENTICATE").as_bytes().ct_eq(self.field("response")).into()
            })?;
        Some(format!("rspauth={}", self.proof(&secret, "")).into_bytes())
    }

    fn proof(&self, secret: &[u8], method: &str) -> String {
        let (nonce, cnonce) = (self.field("nonce"), self.field("cnonce"));
        let mut session = vec![secret, nonce, cnonce];
        session.extend(self.0.get(b"authzid".as_slice()).map(Vec::as_slice));
        let session = hex::encode(md5(&session));
        let request = hex::encode(md5(&[method.as_bytes(), self.field("digest-uri")]));
        hex::encode(md5(&[session.as_bytes(), nonce, FIRST_USE, cnonce, b"auth", request.as_bytes()]))
    }
}

/// The hash of `parts` with colons between.
fn md5(parts: &[&[u8]]) -> [u8; 16] {
    Md5::digest(parts.join(&b':')).into()
}

fn latin1_if_possible(text: &str) -> Vec<u8> {
    text.chars().map(u8::try_from).collect::<Result<_, _>>().unwrap_or_else(|_| text.into())
}
