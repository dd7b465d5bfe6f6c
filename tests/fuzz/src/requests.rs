//! Request frames, mostly from a vocabulary so small that they meet on the same znodes.

use arbitrary::{Result, Unstructured};
use zabra_wire::{
    Acl, Create, CreateForm, Id, List, Op, Perms, Read, ReadOp, Reconfig, Request, SetWatches, WatchRequest,
    WatchSelector, Write, Xid,
};

use crate::mutate;

const PATHS: &[&str] = &[
    "/a",
    "/a/b",
    "/a/b/c",
    "/a/",
    "/b",
    "/",
    "/zookeeper",
    "/zookeeper/config",
    "/zookeeper/quota",
    "/zookeeper/quota/a",
    "/zookeeper/quota/a/zookeeper_limits",
    "/zookeeper/quota/a/zookeeper_stats",
];
const DATA: &[&str] = &["", "data", "count=1,bytes=4", "count=-1,bytes=-1=;byteHardLimit=5;countHardLimit=2"];
const SCHEMES: &[&str] = &["world", "auth", "digest", "ip", "sasl", "x509"];
const IDS: &[&str] =
    &["anyone", "ann:secret", "127.0.0.1", "127.0.0.0/8", "::1/64", "ann", "CN=ann,O=\"a\\,b\""];
const MEMBERS: &[&str] =
    &["server.2=two:1:2;3", "server.1=[::1]:1:2:observer;one:3,server.3=three:1:2;3", "1", "2,3"];

/// A frame without its length. It may have been mutated into any bytes at all.
pub fn frame(input: &mut Unstructured) -> Result<Vec<u8>> {
    let (acl, ops, reads, paths);
    let request = match input.int_in_range(0..=21)? {
        0..=3 => Request::Write(Write::Op(op(input)?)),
        4 => {
            ops = several(input, op)?;
            Request::Write(Write::Multi(List::new(&ops)))
        }
        5 => {
            acl = several(input, grant)?;
            Request::Write(Write::SetAcl { path: path(input)?, acl: List::new(&acl), version: small(input)? })
        }
        6 => {
            acl = several(input, grant)?;
            Request::Write(Write::Op(Op::Create(Create { acl: List::new(&acl), ..create(input)? })))
        }
        7 => Request::Write(Write::Reconfig(Reconfig {
            joining: nullable(input, MEMBERS)?,
            leaving: nullable(input, MEMBERS)?,
            new_members: nullable(input, MEMBERS)?,
            from_config: small(input)?.into(),
        })),
        8 => Request::Write(Write::CloseSession),
        9 => Request::exists(path(input)?, input.arbitrary()?),
        10 => Request::get_data(path(input)?, input.arbitrary()?),
        11 => {
            let (watch, with_stat) = input.arbitrary()?;
            Request::Read(Read::GetChildren { path: path(input)?, watch, with_stat })
        }
        12 => Request::Read(Read::GetAcl { path: path(input)? }),
        13 => Request::Read(Read::GetAllChildrenNumber { path: path(input)? }),
        14 => Request::Read(Read::GetEphemerals { prefix: path(input)? }),
        15 => {
            reads = several(input, |input| {
                let path = path(input)?;
                input.choose(&[ReadOp::GetData { path }, ReadOp::GetChildren { path }]).copied()
            })?;
            Request::Read(Read::Multi(List::new(&reads)))
        }
        16 => Request::Watch(WatchRequest::Add { path: path(input)?, recursive: input.arbitrary()? }),
        17 | 18 => {
            let (path, code) = (path(input)?, small(input)?);
            let selector = WatchSelector::from_code(code).unwrap_or(WatchSelector::Any);
            let both = [WatchRequest::Check { path, selector }, WatchRequest::Remove { path, selector }];
            Request::Watch(*input.choose(&both)?)
        }
        19 => {
            paths = (0..5).map(|_| several(input, path)).collect::<Result<Vec<_>>>()?;
            let [data, exist, children, persistent, recursive] =
                std::array::from_fn(|n| List::new(&paths[n]));
            let relative_zxid = small(input)?.into();
            Request::Watch(WatchRequest::Set(SetWatches {
                relative_zxid,
                data,
                exist,
                children,
                persistent,
                recursive,
            }))
        }
        20 => Request::Read(Read::WhoAmI),
        _ => return input.arbitrary::<&[u8]>().map(Vec::from),
    };
    let mut frame = Vec::new();
    request.encode_unframed(Xid(1), &mut frame);
    if input.arbitrary()? {
        mutate(&mut frame, 3, input)?;
    }
    Ok(frame)
}

fn op<'a>(input: &mut Unstructured<'a>) -> Result<Op<'a>> {
    Ok(match input.int_in_range(0..=4)? {
        0 | 1 => Op::Create(create(input)?),
        2 => Op::Delete { path: path(input)?, version: small(input)? },
        3 => Op::SetData { path: path(input)?, data: nullable(input, DATA)?, version: small(input)? },
        _ => Op::Check { path: path(input)?, version: small(input)? },
    })
}

fn create<'a>(input: &mut Unstructured<'a>) -> Result<Create<'a>> {
    let ttl = CreateForm::Ttl { millis: small(input)?.into() };
    let form = *input.choose(&[CreateForm::Plain, CreateForm::WithStat, CreateForm::Container, ttl])?;
    Ok(Create {
        path: path(input)?,
        data: nullable(input, DATA)?,
        acl: Acl::OPEN,
        flags: small(input)? + 1,
        form,
    })
}

fn grant<'a>(input: &mut Unstructured<'a>) -> Result<Acl<'a>> {
    let id = Id { scheme: word(input, SCHEMES)?, id: word(input, IDS)? };
    Ok(Acl { perms: *input.choose(&[Perms::ALL, Perms::READ, Perms::ADMIN, Perms::CREATE])?, id })
}

fn path<'a>(input: &mut Unstructured<'a>) -> Result<&'a [u8]> {
    word(input, PATHS)
}

/// One of the words, or else bytes of the input.
fn word<'a>(input: &mut Unstructured<'a>, words: &[&'static str]) -> Result<&'a [u8]> {
    match words.get(input.int_in_range(0..=words.len())?) {
        Some(word) => Ok(word.as_bytes()),
        None => input.int_in_range(0..=48).and_then(|length| input.bytes(length)),
    }
}

fn nullable<'a>(input: &mut Unstructured<'a>, words: &[&'static str]) -> Result<Option<&'a [u8]>> {
    input.arbitrary::<bool>()?.then(|| word(input, words)).transpose()
}

fn small(input: &mut Unstructured) -> Result<i32> {
    input.int_in_range(-1..=6)
}

fn several<'a, T>(
    input: &mut Unstructured<'a>,
    item: impl Fn(&mut Unstructured<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    (0..input.int_in_range(0..=4)?).map(|_| item(input)).collect()
}
