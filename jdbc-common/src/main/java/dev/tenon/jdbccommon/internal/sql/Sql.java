package dev.tenon.jdbccommon.internal.sql;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/** A statement under construction, with the values of its parameters. */
public final class Sql {
    /** Marks the place in a template that {@link #fill} fills. No name can contain it. */
    public static final String HOLE = "\0";

    private final StringBuilder text = new StringBuilder();
    private final List<Parameter> parameters = new ArrayList<>();

    /** Text whose question marks stand for these values. */
    public static Sql of(String text, Object... values) {
        Sql sql = new Sql().add(text);
        for (Object value : values) {
            sql.parameters.add(Parameter.of(value));
        }
        return sql;
    }

    public static Sql join(String separator, Collection<Sql> parts) {
        Sql sql = new Sql();
        String between = "";
        for (Sql part : parts) {
            sql.add(between).add(part);
            between = separator;
        }
        return sql;
    }

    public static Sql list(Collection<Sql> items) {
        return of("(").add(join(", ", items)).add(")");
    }

    public static Sql fill(String template, Sql content) {
        Sql sql = new Sql();
        int copied = 0;
        for (int hole = template.indexOf(HOLE); hole >= 0; hole = template.indexOf(HOLE, copied)) {
            sql.add(template.substring(copied, hole)).add(content);
            copied = hole + 1;
        }
        return sql.add(template.substring(copied));
    }

    public Sql add(String more) {
        text.append(more);
        return this;
    }

    public Sql add(Sql more) {
        text.append(more.text);
        parameters.addAll(more.parameters);
        return this;
    }

    /** Adds a question mark that stands for this value. */
    public Sql add(Parameter value) {
        text.append('?');
        parameters.add(value);
        return this;
    }

    public boolean hasParameters() {
        return !parameters.isEmpty();
    }

    public List<Parameter> parameters() {
        return List.copyOf(parameters);
    }

    public void bind(PreparedStatement statement) throws SQLException {
        for (int i = 0; i < parameters.size(); i++) {
            parameters.get(i).bind(statement, i + 1);
        }
    }

    public String text() {
        return text.toString();
    }

    @Override
    public String toString() {
        return text();
    }
}
