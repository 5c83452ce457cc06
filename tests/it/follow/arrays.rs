//! A restart before a line of JSON punctuation.

use std::fs::File;
use std::io::Write;

use crate::harness::Sandbox;
use crate::network::start;

#[test]
fn a_bracket_after_a_restart_is_an_event_unless_the_file_is_an_array() {
    for (before, expected) in [("[\n{\"n\":1}\n", "{\"n\":2}\n"), ("{\"n\":1}\n", "]\n{\"n\":2}\n")] {
        let (sandbox, pipeline) =
            (Sandbox::new(), "sources: [{type: file, path: in, follow: true}]\ndata_dir: state");
        let worker = start(sandbox.write("in", before), pipeline);
        worker.wait_for_lines(1);
        worker.terminate().exited(0);

        File::options().append(true).open(sandbox.path("in")).unwrap().write_all(b"]\n{\"n\":2}\n").unwrap();
        let worker = start(&sandbox, pipeline);
        worker.wait_for_lines(expected.lines().count());
        assert_eq!(worker.terminate().exited(0).text(), expected);
    }
}
