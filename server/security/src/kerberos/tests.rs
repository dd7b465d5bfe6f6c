//! Exchanges that Java's GSSAPI made with tickets from MIT's KDC (see tests/interop/Record.java).

use std::{path::Path, time::UNIX_EPOCH};

use base64::{Engine, prelude::BASE64_STANDARD};

use super::*;
use crate::watched::Files;

const KEYTAB: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recorded/server.keytab");

/// The lines before these have one encryption type each. Those with AES-128 seal their last token.
const WANTS_CONFIDENTIALITY: usize = 4;
const MUTUAL: usize = 5;

#[derive(Clone)]
struct Recording {
    time: SystemTime,
    first: Vec<u8>,
    last: Vec<u8>,
}

fn recording(line: usize) -> Recording {
    let line = include_str!("../../tests/recorded/exchanges").lines().nth(line).unwrap();
    let fields: Vec<_> = line.split(' ').collect();
    let [first, last] = [fields[1], fields[2]].map(|token| BASE64_STANDARD.decode(token).unwrap());
    Recording { time: UNIX_EPOCH + Duration::from_secs(fields[0].parse().unwrap()), first, last }
}

fn keytab(principal: &str) -> Result<Keytab, SetupError> {
    Keytab::read(&mut Files::default(), Path::new(KEYTAB), principal)
}

fn server() -> Kerberos {
    Kerberos::new(&zabra_config::Kerberos::default()).unwrap()
}

impl Recording {
    fn play_to(&self, server: &Kerberos, keytab: &Keytab) -> Result<String, SaslError> {
        let Progress::Reply(_, handshake) = server.accept(keytab, &self.first, self.time)? else {
            panic!("authenticated before the choice of a layer")
        };
        match handshake.step(&self.last)? {
            Progress::Authenticated(id) => Ok(id),
            Progress::Reply(..) => panic!("one reply too many"),
        }
    }

    fn play(&self) -> Result<String, SaslError> {
        self.play_to(&server(), &keytab("*").unwrap())
    }
}

#[test]
fn every_encryption_type_is_accepted_once() {
    let (server, keytab) = (server(), keytab("*").unwrap());
    for recording in (0..WANTS_CONFIDENTIALITY).map(recording) {
        assert_eq!(recording.play_to(&server, &keytab).as_deref(), Ok("ann@ZABRA.TEST"));
        assert_eq!(recording.play_to(&server, &keytab), Err(SaslError::Replay));
    }
}

#[test]
fn clocks_may_differ_by_five_minutes() {
    let recorded = recording(1);
    let at = |time| Recording { time, ..recorded.clone() }.play().map(drop);
    let minutes = |count: u64| Duration::from_secs(60 * count);
    assert_eq!(at(recorded.time + minutes(4)), Ok(()));
    assert_eq!(at(recorded.time - minutes(4)), Ok(()));
    assert_eq!(at(recorded.time + minutes(6)), Err(SaslError::ClockSkew));
    assert_eq!(at(recorded.time - minutes(6)), Err(SaslError::Ticket));
    assert_eq!(at(recorded.time + minutes(25 * 60)), Err(SaslError::Ticket));
}

#[test]
fn only_the_configured_principals_keys_count() {
    let play = |principal| recording(0).play_to(&server(), &keytab(principal).unwrap()).map(drop);
    assert_eq!(play("aes128-sha1/localhost"), Ok(()));
    assert_eq!(play("aes128-sha1/localhost@ZABRA.TEST"), Ok(()));
    assert_eq!(play("aes256-sha1/localhost"), Err(SaslError::NoKey));
    assert!(keytab("aes128-sha1/localhost@ELSEWHERE").err().unwrap().message.contains("no AES key"));
}

#[test]
fn the_last_token_must_belong_to_its_exchange_and_choose_no_layer() {
    assert_eq!(recording(WANTS_CONFIDENTIALITY).play(), Err(SaslError::SecurityLayer));
    let mixed = Recording { last: recording(1).last, ..recording(WANTS_CONFIDENTIALITY) };
    assert_eq!(mixed.play(), Err(SaslError::Integrity));
}

#[test]
fn a_mutual_exchange_gets_a_fresh_key_and_refuses_its_own_offer() {
    let Recording { time, first, .. } = recording(MUTUAL);
    let offers = [(); 2].map(|()| {
        let Ok(Progress::Reply(_, handshake)) = server().accept(&keytab("*").unwrap(), &first, time) else {
            panic!("no proof of the server")
        };
        let Ok(Progress::Reply(offer, handshake)) = handshake.step(b"") else { panic!("no offer") };
        assert_eq!(handshake.step(&offer).err(), Some(SaslError::Integrity));
        offer
    });
    assert_ne!(offers[0], offers[1]);
}

/// Some bytes, such as the service's name, are not protected. Changing them must not hide a replay.
#[test]
fn no_damaged_token_passes_beside_the_original() {
    let (server, keytab, original) = (server(), keytab("*").unwrap(), recording(3));
    original.play_to(&server, &keytab).unwrap();
    for first in damaged(&original.first) {
        assert!(Recording { first, ..original.clone() }.play_to(&server, &keytab).is_err());
    }
}

#[test]
fn no_damaged_choice_passes() {
    const HEADER: usize = 16;
    for original in [recording(0), recording(1)] {
        for last in damaged(&original.last) {
            // The header is rebuilt and not read, so damage to it may go unnoticed, but must not panic.
            let is_body_intact = last.get(HEADER..) == original.last.get(HEADER..);
            assert!(Recording { last, ..original.clone() }.play().is_err() || is_body_intact);
        }
    }
}

/// Each beginning of `token`, and `token` with each byte inverted.
fn damaged(token: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    (0..token.len()).flat_map(|offset| {
        let mut inverted = token.to_vec();
        inverted[offset] ^= 0xff;
        [token[..offset].to_vec(), inverted]
    })
}
