//! Appends commits to the newest journal.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::files::{DataFile, FileName};
use crate::disk::{self, Disk};

pub struct Journal {
    pub disk: Arc<dyn Disk>,
    pub folder: PathBuf,
    pub current: Option<DataFile>,
    pub next_number: u32,
    /// The files with commits that are not on the drive yet.
    pub unsynced: Vec<Arc<File>>,
}

impl Journal {
    /// Returns the file that now ends in `bytes`.
    pub fn append(&mut self, bytes: &[u8], sync: bool) -> io::Result<DataFile> {
        // After a failure the file stays out of use, since a second sync can succeed with the data gone.
        let mut file = self.current.take().map_or_else(|| self.create(), Ok)?;
        if let Err(error) = self.write(&file, bytes, sync) {
            self.take_back(&file);
            return Err(error);
        }
        if !sync && !self.unsynced.iter().any(|known| Arc::ptr_eq(known, &file.handle)) {
            self.unsynced.push(Arc::clone(&file.handle));
        }
        file.length += bytes.len() as u64;
        self.next_number = self.next_number.max(file.name.number + 1);
        Ok(self.current.insert(file).clone())
    }

    fn create(&self) -> io::Result<DataFile> {
        let name = FileName { number: self.next_number, is_snapshot: false };
        Ok(DataFile { name, handle: Arc::new(disk::create(&name.under(&self.folder))?), length: 0 })
    }

    fn write(&self, file: &DataFile, bytes: &[u8], sync: bool) -> io::Result<()> {
        self.disk.write(&file.handle, bytes, file.length)?;
        if sync {
            self.disk.sync(&file.handle)?;
        }
        if file.length == 0 { self.disk.sync_folder(&self.folder) } else { Ok(()) }
    }

    /// If this fails too, no harm is done: the same commits come first in the next file.
    fn take_back(&self, file: &DataFile) {
        let _ = match file.length {
            0 => fs::remove_file(file.name.under(&self.folder)),
            length => file.handle.set_len(length),
        };
    }

    /// Ends the journal, and returns the name for a snapshot of all that came before.
    pub fn end(&mut self) -> FileName {
        (self.current, self.next_number) = (None, self.next_number + 1);
        FileName { number: self.next_number - 1, is_snapshot: true }
    }
}
