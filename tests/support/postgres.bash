# shellcheck shell=bash
# A PostgreSQL server of a test's own, in a folder that the test removes. It ends with the shell
# that started it. Under root it runs as nobody, who must be able to reach the folder.

postgres_bin=$(find /usr/lib/postgresql -mindepth 2 -maxdepth 2 -name bin 2>/dev/null | sort -V | tail -n 1)
postgres_user=(setpriv --pdeathsig QUIT)
((EUID != 0)) || postgres_user+=(--reuid nobody --regid nogroup --clear-groups)

has_postgres() { [[ -x $postgres_bin/initdb ]]; }

# postgres_uri DIR: for StateSaveLocation. Over TCP it is postgresql://hpcsched@ADDRESS/postgres.
postgres_uri() { echo "postgresql://hpcsched@/postgres?host=$1"; }

# postgres_sql DIR SQL
postgres_sql() { "$postgres_bin/psql" -XAtq -v ON_ERROR_STOP=1 -d "$(postgres_uri "$1")" -c "$2"; }

# start_postgres DIR [ADDRESS [COMMAND...]]: makes the database if it is new, and waits until it
# serves on a socket in DIR. With ADDRESS it also trusts that network, so start it in a network
# namespace through COMMAND, such as `ip netns exec NAME`.
start_postgres() {
  local dir=$1 address=${2:-} server
  if [[ ! -d $dir/data ]]; then
    mkdir -p "$dir"
    ((EUID != 0)) || chown nobody "$dir"
    (cd / && "${postgres_user[@]}" "$postgres_bin/initdb" --no-sync --no-locale --auth trust \
      --username hpcsched "$dir/data" >/dev/null) || return
    echo "host all all samenet trust" >>"$dir/data/pg_hba.conf"
  fi
  "${@:3}" "${postgres_user[@]}" "$postgres_bin/postgres" -D "$dir/data" -k "$dir" -h "$address" \
    -c shared_buffers=32MB </dev/null >>"$dir/log" 2>&1 &
  server=$!
  echo "$server" >"$dir/pid"
  until postgres_sql "$dir" 'SELECT 1' >/dev/null 2>&1; do
    kill -0 "$server" 2>/dev/null || { cat "$dir/log" >&2 && return 1; }
    sleep 0.05
  done
}

# stop_postgres DIR: as in a crash, so that the next start recovers from the log.
stop_postgres() {
  local server
  server=$(cat "$1/pid" 2>/dev/null) || return 0
  rm "$1/pid"
  kill -QUIT "$server"
  wait "$server" || true
}
