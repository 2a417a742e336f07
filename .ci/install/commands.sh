# shellcheck shell=bash
# SQLite and MariaDB, for the tests of `command` ledgers. The tests start and stop their own server.
if ! command -v sqlite3 >/dev/null || [ ! -x /usr/sbin/mariadbd ] || ! command -v mariadb >/dev/null; then
  apt-get -qq -o DPkg::Lock::Timeout=300 update
  DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install -y --no-install-recommends \
    sqlite3 mariadb-server-core mariadb-client-core >/dev/null
fi
