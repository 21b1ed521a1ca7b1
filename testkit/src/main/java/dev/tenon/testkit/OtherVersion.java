package dev.tenon.testkit;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A second version of a database product, beside the one that its {@link Engine} runs. */
public enum OtherVersion {
    MYSQL_8_4,
    POSTGRESQL_18;

    private static final Map<OtherVersion, DatabaseServer> SHARED = new ConcurrentHashMap<>();

    /** As {@link Engine#createDatabase}. */
    public Database createDatabase() {
        return SHARED.computeIfAbsent(this, version -> new DatabaseServer(program(), Engine.Durability.OFF, List.of()))
                .createDatabase();
    }

    private ServerProgram program() {
        return Programs.orSkip(() -> switch (this) {
            case MYSQL_8_4 -> MySqlProgram.mySql("mysql-8.4", "mysql-server=8.4");
            case POSTGRESQL_18 -> PostgresProgram.version18();
        });
    }
}
