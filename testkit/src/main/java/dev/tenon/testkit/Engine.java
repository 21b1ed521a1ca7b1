package dev.tenon.testkit;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** The database products that tests run against. */
public enum Engine {
    H2,
    MARIADB,
    MYSQL,
    POSTGRESQL;

    /** Whether a commit is synced to disk. Either way it survives {@link DatabaseServer#kill}. */
    public enum Durability {
        OFF,
        ON
    }

    /** Static, because starting a server for each test class would take most of the test time. */
    private static final Map<Engine, DatabaseServer> SHARED = new ConcurrentHashMap<>();

    /** A fresh database on this JVM's shared server, which starts at first use. H2's is in this JVM's memory. */
    public Database createDatabase() {
        if (this == H2) {
            return H2Program.inMemory();
        }
        return SHARED.computeIfAbsent(this, engine -> start(Durability.OFF)).createDatabase();
    }

    /** A server process of the caller's own, to kill, pause or restart. */
    public DatabaseServer start(Durability durability, String... options) {
        return new DatabaseServer(program(), durability, List.of(options));
    }

    /** Skips the calling test if the server is not installed. With {@code CI=true} that is a failure. */
    public void assumeInstalled() {
        var unused = program();
    }

    private ServerProgram program() {
        return Programs.orSkip(() -> switch (this) {
            case H2 -> new H2Program();
            case MARIADB -> MySqlProgram.mariaDb();
            case MYSQL -> MySqlProgram.mySql("mysql", "mysql-server");
            case POSTGRESQL -> new PostgresProgram();
        });
    }
}
