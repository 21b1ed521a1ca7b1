package dev.tenon.jdbc;

import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Defines routines that run given statements, in each database's own way. */
final class StoredCode {
    private StoredCode() {}

    /** It is called as {@code CALL name()}. */
    static String procedure(Target target, String name, String... statements) {
        String body = String.join("; ", statements) + ";";
        return switch (target.engine) {
            case H2 ->
                "CREATE ALIAS " + name + " AS $$ void run(java.sql.Connection c) throws Exception { " + java(statements)
                        + " } $$";
            case MARIADB, MYSQL -> "CREATE PROCEDURE " + name + "() BEGIN " + body + " END";
            case POSTGRESQL -> "CREATE PROCEDURE " + name + "() LANGUAGE plpgsql AS $$ BEGIN " + body + " END $$";
        };
    }

    /** It returns 1. */
    static String function(Target target, String name, String statement) {
        return switch (target.engine) {
            case H2 ->
                "CREATE ALIAS " + name + " AS $$ int run(java.sql.Connection c) throws Exception { " + java(statement)
                        + " return 1; } $$";
            case MARIADB, MYSQL ->
                "CREATE FUNCTION " + name + "() RETURNS INT DETERMINISTIC BEGIN " + statement + "; RETURN 1; END";
            case POSTGRESQL ->
                "CREATE FUNCTION " + name + "() RETURNS INT LANGUAGE plpgsql AS $$ BEGIN " + statement
                        + "; RETURN 1; END $$";
        };
    }

    /** It runs after each insert. */
    static String trigger(Target target, String table, String statement) {
        String head = "CREATE TRIGGER on_" + table + " AFTER INSERT ON " + table + " FOR EACH ROW ";
        return switch (target.engine) {
            case H2 ->
                head + "AS $$ org.h2.api.Trigger create() { return (c, before, after) -> { " + java(statement)
                        + " }; } $$";
            case MARIADB, MYSQL -> head + statement;
            case POSTGRESQL ->
                "CREATE FUNCTION on_" + table + "() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + statement
                        + "; RETURN NULL; END $$; " + head + "EXECUTE FUNCTION on_" + table + "()";
        };
    }

    private static String java(String... statements) {
        return Stream.of(statements)
                .map(sql -> "c.createStatement().execute(\"" + sql + "\");")
                .collect(Collectors.joining(" "));
    }
}
