//! Newline framing does not depend on how the input is split into reads.

use proptest::prelude::*;
use proptest::sample::select;

use crate::event::Decoding;
use crate::event::fuzz::framing::frame;

proptest! {
    #![proptest_config(crate::testing::seeded(60))]

    #[test]
    fn lines_come_out_the_same_however_the_reads_fall(
        lines in prop::collection::vec((select(&[0, 1, 9, 10, 11, 500, 70_000, 200_000, 600_000]), select(&["\n", "\r\n"])), 0..12),
        has_last_newline: bool,
        reads in prop::collection::vec(select(&[1, 7, 4096, 100_000, usize::MAX]), 1..4).prop_filter("too slow", |reads| reads.iter().any(|&read| read > 7)),
        max_line_bytes in select(&[10, 200_000, 4 << 20]),
    ) {
        let text = |(number, (len, ending)): (usize, &(usize, &str))| [&vec![b'a' + number as u8; *len], ending.as_bytes()].concat();
        let texts: Vec<Vec<u8>> = lines.iter().enumerate().map(text).collect();
        let mut input = texts.concat();
        input.truncate(input.len().saturating_sub(usize::from(!has_last_newline)));

        let kept = texts.iter().zip(&lines).filter(|(_, (len, _))| (1..=max_line_bytes).contains(len));
        let refused = (1..).zip(&lines).filter(|(_, (len, _))| *len > max_line_bytes);
        let expected = (kept.map(|(text, _)| text.clone()).collect(), refused.map(|(number, _)| number).collect());
        prop_assert!(frame(&Decoding::default(), &input, &reads, max_line_bytes) == expected);
    }
}
