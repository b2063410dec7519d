//! Reads the `.cmd` file by which npm starts a package's program on Windows.

/// What it starts, relative to its own folder, and whether that is a script for Node.js.
pub fn target(shim: &str) -> Option<(&str, bool)> {
    let line = shim.lines().rfind(|line| line.trim_end().ends_with("%*"))?;
    let (before, rest) = line.rsplit_once(r#""%dp0%\"#)?;
    let has_interpreter = before.contains("%_prog%");
    (!has_interpreter || shim.contains("_prog=node")).then_some((rest.split_once('"')?.0, has_interpreter))
}

#[cfg(test)]
mod tests {
    use super::target;

    #[test]
    fn it_finds_a_script_or_a_program_and_leaves_other_batch_files_alone() {
        let script = "SET \"_prog=node\"\r\nendLocal & \"%_prog%\"  \"%dp0%\\node_modules\\a b\\cli.js\" %*\r\n";
        assert_eq!(target(script), Some((r"node_modules\a b\cli.js", true)));
        assert_eq!(target("\"%dp0%\\bin\\claude.exe\"   %*\r\n"), Some((r"bin\claude.exe", false)));
        assert_eq!(target(&script.replace("=node", "=python")), None);
        assert_eq!(target("@echo off\r\nagent.exe %*\r\n"), None);
    }
}
