package dev.tenon.jdbc.internal.sql;

import java.util.List;

/** A table's or a routine's name. The schema, which MySQL calls a database, is empty if it was not given. */
public record QualifiedName(String schema, String name) {
    static QualifiedName of(List<String> path) {
        return new QualifiedName(path.size() > 1 ? path.get(path.size() - 2) : "", path.get(path.size() - 1));
    }

    @Override
    public String toString() {
        return schema.isEmpty() ? name : schema + "." + name;
    }
}
