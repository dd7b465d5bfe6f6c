use zabra_base::Zxid;

/// Zxids, sessions and versions of the roster are all written in hexadecimal.
pub fn parse_hex(text: &str) -> Result<u64, String> {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    u64::from_str_radix(digits, 16).map_err(|_| "expected a hexadecimal number such as 0x100000002".into())
}

pub fn parse_zxid(text: &str) -> Result<Zxid, String> {
    parse_hex(text).map(Zxid::from_bits)
}
