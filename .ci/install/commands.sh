# shellcheck shell=bash
# SQLite, MariaDB and MongoDB, for the tests of `command` ledgers. The tests start and stop their own servers.
if ! command -v sqlite3 >/dev/null || [ ! -x /usr/sbin/mariadbd ] || ! command -v mariadb >/dev/null; then
  apt-get -qq -o DPkg::Lock::Timeout=300 update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends \
    sqlite3 mariadb-server-core mariadb-client-core >/dev/null
fi
# Debian has no MongoDB.
MONGODB_BIN=$CI_TOOLS/mongodb/bin
if [ ! -x "$MONGODB_BIN/mongoexport" ]; then
  rm -rf "$CI_TOOLS/mongodb"
  micromamba create -q -y -p "$CI_TOOLS/mongodb" -c conda-forge mongodb mongo-tools
fi
export MONGODB_BIN
