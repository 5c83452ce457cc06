//! Amounts as `check` words them.

use bytesize::ByteSize;

/// In the family of units that the size was most likely written in.
pub fn size(bytes: u128) -> String {
    let size = ByteSize(bytes.try_into().unwrap_or(u64::MAX)).display();
    let is_binary = bytes.is_multiple_of(1024) && !bytes.is_multiple_of(1000);
    if is_binary { size.iec() } else { size.si() }.to_string().replace(".0 ", " ")
}
