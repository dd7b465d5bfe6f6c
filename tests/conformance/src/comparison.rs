//! Leads both servers through the same steps.

use std::{iter, net::SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use rand::Rng;
use zabra_wire::{Read, Request, Response, Write, Xid, path};

use crate::{
    coverage::Coverage,
    generate::{Generator, encode},
    server::{ClientId, Greeting, Server},
    transcript::Exchange,
};

const CLIENTS: usize = 6;
const SUPER_USER: ClientId = ClientId(0);
const OPERATIONS_BETWEEN_WALKS: u64 = 2000;
/// Its data lists the members, which are not the same.
const CONFIG: &[u8] = b"/zookeeper/config";
const CATCH_UP: Xid = Xid(i32::MAX);

type Frames = Vec<Vec<u8>>;

pub struct Comparison {
    /// The reference, and then the subject.
    servers: [Server; 2],
    generator: Generator,
    coverage: Coverage,
}

impl Comparison {
    pub fn new(reference: Vec<SocketAddr>, subject: Vec<SocketAddr>, seed: u64) -> Self {
        let servers = [reference, subject].map(Server::new);
        Self { servers, generator: Generator::new(seed), coverage: Coverage::default() }
    }

    pub fn run(mut self, operations: u64) -> Result<Coverage> {
        (0..CLIENTS).try_for_each(|client| self.connect(ClientId(client), Greeting::NewSession))?;
        while self.coverage.operations < operations {
            let pause_at = operations.min(self.coverage.operations + OPERATIONS_BETWEEN_WALKS);
            while self.coverage.operations < pause_at {
                self.step().with_context(|| format!("after {} operations", self.coverage.operations))?;
            }
            self.walk()?;
        }
        Ok(self.coverage)
    }

    fn step(&mut self) -> Result<()> {
        let client = ClientId(self.generator.rng.random_range(0..CLIENTS));
        let choice = self.generator.rng.random_range(0..100);
        if choice >= 14 {
            let requests = [vec![catch_up()], self.generator.burst()].concat();
            return self.counted(client, [requests.clone(), requests]);
        }
        self.exchange_same(client, &[catch_up()])?;
        match choice {
            0 | 1 => {
                self.say_last(client, encode(Xid(1), Request::Write(Write::CloseSession)))?;
                self.connect(client, Greeting::Resume)?;
                self.connect(client, Greeting::NewSession)
            }
            2 => {
                let request = self.generator.fatal_request();
                self.say_last(client, request)?;
                self.connect(client, Greeting::Resume)
            }
            3 => self
                .connect(client, Greeting::WrongPassword)
                .and_then(|()| self.connect(client, Greeting::Resume)),
            4 | 5 => self.connect(client, Greeting::Resume),
            6..10 => {
                let restored = self.generator.set_watches();
                let requests = self.servers.each_ref().map(|server| vec![restored.encode(&server.aliases)]);
                self.counted(client, requests)
            }
            _ => {
                let requests = vec![self.generator.auth_request()];
                self.counted(client, [requests.clone(), requests])
            }
        }
    }

    fn connect(&mut self, client: ClientId, greeting: Greeting) -> Result<()> {
        let read_only = self.generator.rng.random_bool(0.5).then_some(false);
        let [expected, actual] =
            self.servers.each_mut().map(|server| server.connect(client, greeting, read_only));
        let (expected, actual) = (expected?, actual?);
        ensure!(expected == actual, "{greeting:?}:\nreference: {expected}\nsubject:   {actual}");
        if expected.contains("timeout=0 ") {
            return self.expect_close(client);
        }
        let credential: &[u8] =
            if client == SUPER_USER { b"super:test" } else { self.generator.credential() };
        self.exchange_same(client, &[encode(Xid::AUTH, Request::Auth { scheme: b"digest", credential })])
            .map(drop)
    }

    fn say_last(&mut self, client: ClientId, request: Vec<u8>) -> Result<()> {
        self.counted(client, [vec![request.clone()], vec![request]])?;
        self.expect_close(client)
    }

    fn expect_close(&mut self, client: ClientId) -> Result<()> {
        for (server, name) in self.servers.iter_mut().zip(["reference", "subject"]) {
            ensure!(server.connection(client)?.closes(), "the {name} did not close the connection");
        }
        Ok(())
    }

    /// Compares the whole trees, and tells the generator what is in them.
    fn walk(&mut self) -> Result<()> {
        let (mut found, mut level) = (Vec::new(), vec![path::ROOT.to_vec()]);
        while !level.is_empty() {
            let reads = level.iter().flat_map(|path| {
                [
                    Request::get_data(path, false),
                    Request::Read(Read::GetAcl { path }),
                    Request::get_children(path, false),
                ]
            });
            let requests: Vec<_> =
                iter::once(catch_up()).chain(reads.map(|read| encode(Xid(1), read))).collect();
            let frames = self.exchange_same(SUPER_USER, &requests)?;
            found.append(&mut level);
            for exchange in Exchange::all(&requests, &frames)? {
                if let Some(Request::Read(Read::GetChildren { path, .. })) = exchange.request {
                    let Some(Response::Names { names, .. }) = exchange.response()? else {
                        bail!("a listed znode has gone")
                    };
                    let parent = path.strip_suffix(b"/").unwrap_or(path);
                    level.extend(
                        names.iter().map(|name| [parent, b"/", name].concat()).filter(|path| path != CONFIG),
                    );
                }
            }
        }
        self.generator.paths.reset(found);
        Ok(())
    }

    fn counted(&mut self, client: ClientId, requests: [Vec<Vec<u8>>; 2]) -> Result<()> {
        let frames = self.exchange(client, &requests)?;
        let exchanges = Exchange::all(&requests[0], &frames)?;
        for exchange in exchanges.into_iter().filter(|exchange| exchange.header.xid != CATCH_UP) {
            self.coverage.count(&exchange)?;
            self.generator.paths.learn(&exchange)?;
        }
        Ok(())
    }

    fn exchange_same(&mut self, client: ClientId, requests: &[Vec<u8>]) -> Result<Frames> {
        self.exchange(client, &[requests.to_vec(), requests.to_vec()])
    }

    /// Pipelines requests to both servers, compares all that comes back, and returns the reference's.
    fn exchange(&mut self, client: ClientId, requests: &[Frames; 2]) -> Result<Frames> {
        let sent = || {
            let lines = requests[0].iter().map(|request| format!("\n  {}", request.escape_ascii()));
            format!("{client:?} sent{}", lines.collect::<String>())
        };
        for (server, requests) in self.servers.iter_mut().zip(requests) {
            server.connection(client)?.send(requests)?;
        }
        let mut listen = |side: usize| -> Result<_> {
            let frames = self.servers[side].receive(client, requests[side].len())?;
            let lines = self.servers[side].aliases.describe(&Exchange::all(&requests[side], &frames)?)?;
            Ok((frames, lines))
        };
        let (frames, expected) = listen(0).context("from the reference").with_context(sent)?;
        let (_, actual) = listen(1).context("from the subject").with_context(sent)?;
        let agreed = expected.iter().zip(&actual).take_while(|(expected, actual)| expected == actual).count();
        let rest = |lines: &[String]| lines[agreed..].join("\n  ");
        ensure!(
            expected == actual,
            "{}\nreference:\n  {}\nsubject:\n  {}",
            sent(),
            rest(&expected),
            rest(&actual)
        );
        Ok(frames)
    }
}

/// Brings a client's member up to date, and collects the events that other clients have caused.
fn catch_up() -> Vec<u8> {
    encode(CATCH_UP, Request::Sync { path: path::ROOT })
}
