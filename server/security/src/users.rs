//! Users and passwords in directories, as Kubernetes mounts a Secret.

use std::{collections::HashMap, path::Path};

use zabra_config::{Secret, keys};

use crate::{SetupError, watched::Files};

/// Each user's password.
pub(crate) type Users = HashMap<String, Secret>;

pub(crate) struct SuperUser {
    pub name: String,
    pub password: Secret,
}

/// A user without a usable password is left out, so that one bad file cannot keep a removed user in.
pub(crate) fn read_users(files: &mut Files, dir: &Path) -> Result<Users, SetupError> {
    let mut users = Users::new();
    for name in files.list(dir, keys::USERS_DIR)? {
        match read_filled(files, &dir.join(&name), keys::USERS_DIR) {
            Ok(password) => users.extend([(name.to_string_lossy().into_owned(), Secret::new(password))]),
            Err(error) => tracing::warn!("this user cannot log in: {error}"),
        }
    }
    Ok(users)
}

pub(crate) fn read_super_user(files: &mut Files, dir: &Path) -> Result<SuperUser, SetupError> {
    let name_file = dir.join("username");
    let name = read_filled(files, &name_file, keys::SUPER_USER_DIR)?;
    if name.contains(':') {
        return Err(SetupError::in_file(
            &name_file,
            keys::SUPER_USER_DIR,
            "the name has a colon; choose another",
        ));
    }
    let password = Secret::new(read_filled(files, &dir.join("password"), keys::SUPER_USER_DIR)?);
    Ok(SuperUser { name, password })
}

fn read_filled(files: &mut Files, path: &Path, key: &str) -> Result<String, SetupError> {
    let line = files.read_line(path, key)?;
    if line.is_empty() {
        Err(SetupError::in_file(path, key, "the file is empty; fill it in"))
    } else {
        Ok(line)
    }
}
