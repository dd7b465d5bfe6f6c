//! Fixed bytes for the layouts, and round trips for every opcode.

use std::collections::BTreeSet;

use zabra_base::Zxid;
use zabra_wire::*;

fn encode(request: Request<'_>) -> Vec<u8> {
    let mut frame = Vec::new();
    request.encode_unframed(Xid(7), &mut frame);
    frame
}

fn error(frame: &[u8]) -> Option<RequestError> {
    Request::decode(frame).err()
}

const CREATE: Create<'_> =
    Create { path: b"/a", data: None, acl: Acl::OPEN, flags: 0, form: CreateForm::Plain };
const CHECK: Op<'_> = Op::Check { path: b"/a", version: 3 };

fn one_of_each() -> Vec<Request<'static>> {
    let (path, selector, paths) = (&b"/a"[..], WatchSelector::Any, List::<&[u8]>::new(&[b"/a", b"/b"]));
    let create = |form| Request::Write(Write::Op(Op::Create(Create { form, ..CREATE })));
    let set = SetWatches { relative_zxid: 9, exist: paths, ..SetWatches::default() };
    vec![
        create(CreateForm::Plain),
        create(CreateForm::WithStat),
        create(CreateForm::Container),
        create(CreateForm::Ttl { millis: 5 }),
        Request::delete(path, 1),
        Request::set_data(path, b"data", 2),
        Request::Write(Write::SetAcl { path, acl: Acl::OPEN, version: 1 }),
        Request::Write(Write::Multi(List::new(&[Op::Create(CREATE), CHECK]))),
        Request::Write(Write::Reconfig(Reconfig {
            joining: None,
            leaving: Some(b"3"),
            new_members: None,
            from_config: -1,
        })),
        Request::Write(Write::CloseSession),
        Request::exists(path, true),
        Request::get_data(path, false),
        Request::get_children(path, true),
        Request::Read(Read::GetChildren { path, watch: false, with_stat: true }),
        Request::Read(Read::GetAcl { path }),
        Request::Read(Read::GetAllChildrenNumber { path }),
        Request::Read(Read::GetEphemerals { prefix: path }),
        Request::Read(Read::Multi(List::new(&[
            ReadOp::GetData { path: b"/a" },
            ReadOp::GetChildren { path: b"/" },
        ]))),
        Request::Read(Read::WhoAmI),
        Request::Watch(WatchRequest::Add { path, recursive: true }),
        Request::Watch(WatchRequest::Check { path, selector }),
        Request::Watch(WatchRequest::Remove { path, selector }),
        Request::Watch(WatchRequest::Set(set)),
        Request::Watch(WatchRequest::Set(SetWatches { recursive: paths, ..set })),
        Request::Sync { path },
        Request::Ping,
        Request::Auth { scheme: b"digest", credential: b"a:b" },
        Request::Sasl { token: b"token" },
    ]
}

#[test]
fn every_opcode_survives_a_round_trip() {
    let mut unseen: BTreeSet<_> = (-200..200).filter_map(OpCode::from_code).collect();
    for request in one_of_each() {
        assert!(Request::decode(&encode(request)) == Ok((Xid(7), request)), "{:?}", request.opcode());
        unseen.remove(&request.opcode());
    }
    assert_eq!(unseen, [OpCode::Check].into());
}

#[test]
fn a_cut_request_is_refused_and_surplus_bytes_are_ignored() {
    for request in one_of_each() {
        let frame = encode(request);
        let header = RequestHeader { xid: Xid(7), opcode: request.opcode().code() };
        for len in 0..frame.len() {
            let expected = if len < 8 { RequestError::NoHeader } else { RequestError::Malformed(header) };
            assert_eq!(error(&frame[..len]), Some(expected));
        }
        assert_eq!(error(&[&frame, &b"more"[..]].concat()), None);
    }
}

#[test]
fn a_check_outside_a_multi_is_unknown() {
    let header = RequestHeader { xid: Xid(7), opcode: 13 };
    assert_eq!(error(&encode(Request::Write(Write::Op(CHECK)))), Some(RequestError::UnknownOpCode(header)));
}

#[test]
fn a_list_is_no_longer_than_its_frame() {
    let set_acl = b"\0\0\0\x07\0\0\0\x07\0\0\0\x01/\x7f\xff\xff\xff";
    assert!(matches!(error(set_acl), Some(RequestError::Malformed(_))));
}

#[test]
fn inside_a_multi_the_flags_outrank_the_opcode() {
    use CreateForm::{Container, Plain, Ttl, WithStat};
    for (form, flags, taken_as) in [
        (Plain, 4, Some(Container)),
        (Container, 0, Some(Container)),
        (Ttl { millis: 5 }, 0, Some(Plain)),
        (Ttl { millis: 5 }, 6, Some(Ttl { millis: 5 })),
        (WithStat, 5, None),
        (Container, 6, None),
        (Plain, 7, None),
    ] {
        let frame =
            encode(Request::Write(Write::Multi(List::new(&[Op::Create(Create { form, flags, ..CREATE })]))));
        let decoded = match Request::decode(&frame) {
            Ok((_, Request::Write(Write::Multi(ops)))) => ops.iter().next(),
            _ => None,
        };
        assert_eq!(decoded, taken_as.map(|form| Op::Create(Create { form, flags, ..CREATE })));
    }
}

#[test]
fn the_handshake_has_the_read_only_byte_only_if_the_client_sent_one() {
    for (read_only, request_len, response_len) in [(None, 44, 36), (Some(true), 45, 37)] {
        let request =
            ConnectRequest { timeout_ms: 1000, session: SessionId(5), read_only, ..Default::default() };
        let (mut sent, mut answered) = (Vec::new(), Vec::new());
        request.encode(&mut sent);
        ConnectResponse::expired(&request).encode(&mut answered);
        assert_eq!([sent.len(), answered.len()], [request_len, response_len].map(|len| LENGTH_PREFIX + len));
        assert_eq!(ConnectRequest::decode(&sent[LENGTH_PREFIX..]), Ok(request));
        assert!(ConnectResponse::decode(&answered[LENGTH_PREFIX..]).unwrap().is_expired());
    }
}

#[test]
fn a_notification_has_apaches_layout() {
    let mut frame = Vec::new();
    Notification { zxid: None, event: EventType::Deleted, path: b"/a" }.encode(&mut frame);
    assert_eq!(
        frame,
        [&b"\0\0\0\x1e"[..], &[0xff; 12], b"\0\0\0\0\0\0\0\x02\0\0\0\x03\0\0\0\x02/a"].concat()
    );
}

#[test]
fn a_failed_reply_keeps_nothing_of_its_body() {
    let mut out = b"earlier".to_vec();
    let result = Reply { xid: Xid(1), zxid: Zxid::from_bits(2) }.with(&mut out, |body| {
        Stat::default().put(body);
        Err::<(), _>(ErrorCode::NoNode)
    });
    assert_eq!(result, Err(ErrorCode::NoNode));
    assert_eq!(out, b"earlier\0\0\0\x10\0\0\0\x01\0\0\0\0\0\0\0\x02\xff\xff\xff\x9b");
}
