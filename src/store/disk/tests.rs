//! Pins format 1 of the quota file. A change that fails these tests needs a new `FORMAT_VERSION`.

use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableHandle};
use tempfile::TempDir;

use super::file::QuotaFile;
use crate::engine::{Grants, QuotaClaims};
use crate::event::Value;
use crate::limiter::{KeyWriter, Percent, Period, QuotaClaim, QuotaLimit, Unit, Usage};

const LIMIT: QuotaLimit = QuotaLimit { enforce: Unit::Bytes, limit: 5000 };
const CLAIM: QuotaClaim = QuotaClaim {
    limit: LIMIT,
    spent: Usage { events: 2, bytes: 70 },
    ahead: 50,
    is_exhausted: false,
    last_share: None,
};

/// Makes one claim as a new process would. Returns the store's day and what earlier ones took.
fn claim_afresh(directory: &TempDir, day: u64, key: &[u8], claim: QuotaClaim) -> (u64, u64) {
    let mut file = QuotaFile::open(directory.path(), "team/budget", false).unwrap();
    let shares = vec![(key.to_vec(), claim)];
    match file.grant(
        1,
        &QuotaClaims {
            period: Period::Day,
            number: day,
            today: day,
            shares,
            warnings: Vec::new(),
            repeated_warnings: 0,
        },
    ) {
        Ok(Grants::Quota { number, shares, .. }) => (number, shares[0].others.bytes),
        other => panic!("{other:?}"),
    }
}

#[test]
fn the_file_name_and_the_rows_are_those_of_format_1() {
    type Row = (u64, (u64, u64), (u64, u64), Option<(bool, u64)>);
    let directory = TempDir::new().unwrap();
    claim_afresh(&directory, 20_000, b"key", CLAIM);
    claim_afresh(&directory, 20_000, b"key", QuotaClaim { ahead: 0, is_exhausted: true, ..CLAIM });

    let database = Database::open(directory.path().join("quota-team-budget-8d289bcdf0cfd5c4.redb")).unwrap();
    let transaction = database.begin_read().unwrap();
    let meta = transaction.open_table(TableDefinition::<&str, u64>::new("meta")).unwrap();
    assert_eq!(["format", "day"].map(|key| meta.get(key).unwrap().unwrap().value()), [1, 20_000]);
    let accounts = transaction.open_table(TableDefinition::<&[u8], Row>::new("accounts")).unwrap();
    let (key, row) = accounts.first().unwrap().unwrap();
    let (_holder, own, others, closed) = row.value();
    assert_eq!((key.value(), own, others, closed), (&b"key"[..], (2, 70), (2, 120), Some((true, 5000))));
}

#[test]
fn the_keys_are_those_of_format_1() {
    let key = |values: &[&[u8]]| {
        let mut key = Vec::new();
        let mut writer = KeyWriter::new(&mut key);
        values.iter().for_each(|value| writer.add(Value::Text(value)));
        writer.finish();
        key
    };
    assert_eq!(key(&[]), b"\xff");
    assert_eq!(key(&[b""]), b"\x00");
    assert_eq!(key(&[b"api"]), b"\x03api");
    assert_eq!(key(&[b"a", b"b"]), b"\x03a,b");
    assert_eq!(key(&[&[b'x'; 216]]), [&[216][..], &[b'x'; 216]].concat());
    let hash = 0xc003ef6890f8373da108554273a94563_u128.to_le_bytes();
    assert_eq!(key(&[&[b'x'; 217]]), [&[254][..], &[b'x'; 200], &hash].concat());
}

#[test]
fn the_day_never_moves_backwards_and_a_new_one_clears_every_account() {
    let directory = TempDir::new().unwrap();
    assert_eq!(claim_afresh(&directory, 100, b"a", CLAIM), (100, 0));
    assert_eq!(claim_afresh(&directory, 99, b"a", CLAIM), (100, 120));
    assert_eq!(claim_afresh(&directory, 101, b"b", CLAIM), (101, 0));
    assert_eq!(claim_afresh(&directory, 100, b"a", CLAIM), (101, 0));
}

#[test]
fn a_day_far_ahead_of_the_clock_ends_at_the_clock_s_next_midnight() {
    let directory = TempDir::new().unwrap();
    assert_eq!(claim_afresh(&directory, 500, b"a", CLAIM), (500, 0));
    assert_eq!(claim_afresh(&directory, 100, b"a", CLAIM), (500, 120));
    assert_eq!(claim_afresh(&directory, 101, b"a", CLAIM), (101, 0));
}

#[test]
fn other_periods_and_warnings_are_an_extension_of_format_1() {
    let directory = TempDir::new().unwrap();
    let mut file = QuotaFile::open(directory.path(), "team/budget", false).unwrap();
    let firsts = [672, 672, 673].map(|number| {
        let (shares, warnings) =
            (vec![(b"key".into(), CLAIM)], vec![(b"key".into(), Percent::new(80.0).unwrap())]);
        match file.grant(
            1,
            &QuotaClaims {
                period: Period::Month,
                number,
                today: 20_468,
                shares,
                warnings,
                repeated_warnings: 0,
            },
        ) {
            Ok(Grants::Quota { is_first_warning, .. }) => is_first_warning[0],
            other => panic!("{other:?}"),
        }
    });
    assert_eq!(firsts, [true, false, true]);
    drop(file);

    let database = Database::open(directory.path().join("quota-team-budget-8d289bcdf0cfd5c4.redb")).unwrap();
    let transaction = database.begin_read().unwrap();
    let meta = transaction.open_table(TableDefinition::<&str, u64>::new("meta")).unwrap();
    let values =
        ["format", "extension", "month", "day"].map(|key| meta.get(key).unwrap().map(|it| it.value()));
    assert_eq!(values, [Some(1), Some(1), Some(673), None]);
    let tables = transaction.list_tables().unwrap().map(|table| table.name().to_owned());
    assert_eq!(Vec::from_iter(tables), ["accounts_month", "meta", "warnings_month"]);
    let warnings =
        transaction.open_table(TableDefinition::<(&[u8], u32), u64>::new("warnings_month")).unwrap();
    assert_eq!(warnings.get((&b"key"[..], 800_000)).unwrap().unwrap().value(), 673);
}
