package dev.tenon.jdbc.internal.sql;

/** The standard SQL for a savepoint of Tenon's own. As text it can share a round trip, which JDBC's calls cannot. */
public record SqlSavepoint(String set, String rollback, String release) {
    public static SqlSavepoint named(String name) {
        return new SqlSavepoint("SAVEPOINT " + name, "ROLLBACK TO SAVEPOINT " + name, "RELEASE SAVEPOINT " + name);
    }
}
