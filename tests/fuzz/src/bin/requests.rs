//! Client frames through the codec, the tree and the watches.

#![no_main]

use arbitrary::Unstructured;
use zabra_fuzz::member::Member;
use zabra_wire::{ConnectRequest, DEFAULT_FRAME_LIMIT, split_frame};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(Some(frame)) = split_frame(&mut &*bytes, DEFAULT_FRAME_LIMIT) {
        ConnectRequest::decode(frame).ok();
    }
    let (mut member, mut input) = (Member::default(), Unstructured::new(bytes));
    while !input.is_empty() && member.step(&mut input).is_ok() {}
    member.finish();
});
