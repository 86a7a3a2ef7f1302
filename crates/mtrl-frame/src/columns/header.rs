//! Finding columns by name, and keeping each to one role.

use std::collections::HashMap;

use mtrl_data::{find_name, require_name};

use crate::error::{Error, RoleError};

/// Column names, indexed so that tables with very many columns are matched quickly.
pub struct Header<'a> {
    pub names: &'a [String],
    exact: HashMap<&'a str, usize>,
    /// The flag that has claimed each column.
    roles: Vec<Option<&'static str>>,
}

impl<'a> Header<'a> {
    pub fn new(names: &'a [String]) -> Self {
        let exact = names.iter().enumerate().map(|(j, name)| (name.as_str(), j)).collect();
        Self { names, exact, roles: vec![None; names.len()] }
    }

    pub fn find(&self, name: &str) -> Result<Option<usize>, Error> {
        self.exact.get(name).map_or_else(|| Ok(find_name(self.names, name)?), |j| Ok(Some(*j)))
    }

    /// The column called `name`; `flag` is what asked for it.
    pub fn require(&self, name: &str, flag: &'static str) -> Result<usize, Error> {
        self.get(name).map_err(|cause| Error::Flag { flag, cause })
    }

    pub fn get(&self, name: &str) -> Result<usize, mtrl_data::Error> {
        self.exact.get(name).map_or_else(|| require_name(self.names, name), |j| Ok(*j))
    }

    pub fn claim(&mut self, name: &str, flag: &'static str) -> Result<usize, Error> {
        let j = self.require(name, flag)?;
        match self.roles[j].replace(flag) {
            None => Ok(j),
            Some(first) if first == flag => {
                Err(RoleError::Repeated { flag, name: name.into() }.into())
            }
            Some(first) => {
                Err(RoleError::TwoRoles { name: name.into(), first, second: flag }.into())
            }
        }
    }

    pub fn is_claimed(&self, j: usize) -> bool {
        self.roles[j].is_some()
    }

    pub fn claim_all(&mut self, names: &[String], flag: &'static str) -> Result<Vec<usize>, Error> {
        names.iter().map(|name| self.claim(name, flag)).collect()
    }
}
