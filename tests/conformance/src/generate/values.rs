//! Picks data, versions and ACLs.

use rand::{Rng, seq::IndexedRandom};
use zabra_wire::{ANY_VERSION, Acl, Id, Perms};

use super::Generator;

const CREDENTIALS: [&[u8]; 4] = [b"ann:1", b"bob:2", b"ann:wrong", b"nocolon"];

const fn id(scheme: &'static str, id: &'static str) -> Id<'static> {
    Id { scheme: scheme.as_bytes(), id: id.as_bytes() }
}

const VALID_IDS: [Id<'static>; 10] = [
    Id::ANYONE,
    id("auth", ""),
    id("auth", "ignored"),
    id("digest", "ann:/z4T+iO8KvuCdw3Y3chpp6R6RTg="),
    id("digest", "bob:PCGRUm8WFBmVOxjVyjYw7YBN8J8="),
    id("digest", ":b:"),
    id("ip", "127.0.0.1"),
    id("ip", "127.000.9.9/16"),
    id("ip", "10.0.0.0/8"),
    id("ip", "::/0"),
];

const INVALID_IDS: [Id<'static>; 12] = [
    id("world", "someone"),
    id("digest", "ann"),
    id("digest", "ann:"),
    id("digest", "a:b:c"),
    id("ip", "127.0.0"),
    id("ip", "127.0.0.1/33"),
    id("ip", "localhost"),
    id("ip", "[::1]"),
    id("sasl", "ann"),
    id("x509", "CN=ann"),
    id("super", ""),
    id("", ""),
];

impl Generator {
    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).expect("there are choices")
    }

    pub fn credential(&mut self) -> &'static [u8] {
        self.pick(&CREDENTIALS)
    }

    pub(super) fn data(&mut self) -> Option<Vec<u8>> {
        let len = self.pick(&[0, 0, 1, 8, 8, 8, 30, 300]);
        self.rng.random_bool(0.9).then(|| (0..len).map(|_| self.rng.random_range(b'a'..=b'z')).collect())
    }

    pub(super) fn version(&mut self) -> i32 {
        if self.rng.random_bool(0.8) { ANY_VERSION } else { self.pick(&[0, 0, 0, 1, 1, 2, 3, -2]) }
    }

    pub(super) fn acl(&mut self) -> Vec<Acl<'static>> {
        if self.rng.random_bool(0.7) {
            return Acl::OPEN.iter().collect();
        }
        let len = self.pick(&[0, 1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4]);
        let entry = |_| {
            let id = if self.rng.random_bool(0.04) { self.pick(&INVALID_IDS) } else { self.pick(&VALID_IDS) };
            let any = self.rng.random_range(0..64);
            Acl { perms: Perms(self.pick(&[31, 31, 15, any, any])), id }
        };
        (0..len).map(entry).collect()
    }
}
