//! The man pages and the Debian package.

use std::fs::File;
use std::process::Command;

use regex::Regex;

use crate::deploy::succeed;
use crate::harness::{Sandbox, project_path};

#[test]
fn each_command_has_a_man_page_with_all_its_flags() {
    let (sandbox, flag) = (Sandbox::new(), Regex::new(r"(?m)^ +(?:-\w, )?(--[a-z-]+)").unwrap());
    succeed(&mut sandbox.command(&["man", "share/man1"]));
    for command in [&[][..], &["run"], &["check"], &["simulate"], &["query"], &["replay"]] {
        let page = sandbox.read(&format!("share/man1/{}.1", [&["logweir"], command].concat().join("-")));
        let help = succeed(sandbox.command(command).arg("--help"));
        assert!(flag.find_iter(&help).count() > 3, "{help}");
        for found in flag.captures_iter(&help) {
            assert!(page.contains(&found[1].replace('-', r"\-")), "{command:?} lacks {}", &found[1]);
        }
    }
    assert!(sandbox.read("share/man1/logweir.1").contains("SIGHUP"));
}

#[test]
fn a_directory_that_cannot_take_the_pages_is_named() {
    let output = Sandbox::new().write("file", "").command(&["man", "file/man1"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the man pages to file/man1"));
}

#[test]
#[ignore = "needs dpkg-dev"]
fn the_debian_package_holds_what_the_unit_needs_and_a_binary_that_throttles() {
    let sandbox = Sandbox::new();
    let mut build = Command::new(project_path("deploy/debian/build"));
    let built = build.arg(env!("CARGO_BIN_EXE_logweir")).arg(sandbox.path("")).output().unwrap();
    assert!(built.status.success(), "{built:?}");
    let package = str::from_utf8(&built.stdout).unwrap().trim();
    succeed(Command::new("dpkg-deb").args(["--raw-extract", package]).arg(sandbox.path("root")));

    assert!(sandbox.read("root/DEBIAN/control").contains(concat!(
        "Version: ",
        env!("CARGO_PKG_VERSION"),
        "\n"
    )));
    assert!(sandbox.read("root/DEBIAN/conffiles").contains("/etc/logweir/pipeline.yaml\n"));
    assert!(sandbox.read("root/lib/systemd/system/logweir.service").contains("/etc/logweir/pipeline.yaml"));
    let pipeline = sandbox.read("root/etc/logweir/pipeline.yaml");
    let schema = pipeline.lines().next().unwrap().split_once("$schema=/").unwrap().1;
    for file in [
        schema,
        "usr/share/man/man1/logweir.1.gz",
        "usr/share/man/man1/logweir-reload.1.gz",
        "usr/share/bash-completion/completions/logweir",
        "usr/share/doc/logweir/deploy/alerts.yaml",
        "usr/share/doc/logweir/deploy/grafana.json",
    ] {
        assert!(!sandbox.read(&format!("root/{file}")).is_empty(), "{file}");
    }
    let mut logweir = Command::new(sandbox.path("root/usr/bin/logweir"));
    logweir.args(["-q", "-r", "3/1h", "-i", "status:debug", "-g", "service"]);
    let kept = succeed(logweir.stdin(File::open(project_path("fixtures/sample.ndjson")).unwrap()));
    assert_eq!(kept.lines().count(), 11);
}
