//! However a call ends, it leaves no temporary file, no partial output and no process.

use crate::shell::Folder;

#[test]
fn temporary_files_are_removed_after_success_and_failure() {
    Folder::with("sample").check(
        r#"mkdir temporary; export TMPDIR=$PWD/temporary
        "$CC" -DWIDE a.c main.c; fails "$CC" -DWIDE a.c bad.c; fails "$CC" -DWIDE main.c
        ls -A temporary | is ''"#,
    );
}

#[test]
fn a_signal_stops_the_running_tool_and_removes_what_it_wrote() {
    // This linker starts its output, signals the driver, and would then take a long time.
    let linker =
        "#!/bin/sh\necho $$ > linker.pid; echo partial > a.out; kill -$SIGNAL $PPID; exec sleep $NAP\n";
    Folder::with("sample").write("linker", linker).check(
        r#"chmod +x linker; mkdir temporary; export TMPDIR=$PWD/temporary NAP=1000
        for signal in 1 2 15; do
            status=0
            SIGNAL=$signal env --default-signal "$CC" -DWIDE a.c main.c --ld-path="$PWD/linker" || status=$?
            echo $status | is $((128 + signal))
            ls -A temporary | is ''
            test ! -e a.out
            fails kill -0 "$(cat linker.pid)"
        done
        SIGNAL=1 NAP=0.1 nohup "$CC" a.c main.c --ld-path="$PWD/linker"; test -e a.out"#,
    );
}
