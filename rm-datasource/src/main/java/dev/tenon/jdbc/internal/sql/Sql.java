package dev.tenon.jdbc.internal.sql;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.jspecify.annotations.Nullable;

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

    /** A slice of the user's statement, with the parameters that fall inside it. */
    public static Sql slice(Span span, List<@Nullable Parameter> bound) throws SQLException {
        Sql sql = new Sql();
        String text = span.source().text();
        // A leading comment may be a hint to the server or to a proxy.
        int copied = span.from() == 0 ? 0 : span.token(span.from()).start();
        for (int i = span.from(); i < span.to(); i++) {
            Token token = span.token(i);
            if (token.kind() == Token.Kind.PARAMETER) {
                sql.parameters.add(parameter(token, bound));
                sql.text.append(text, copied, token.start()).append('?');
                copied = token.end();
            } else if (token.word().equals("?") && span.source().syntax().has(Syntax.Feature.QUESTION_OPERATORS)) {
                sql.text.append(text, copied, token.end()).append('?');
                copied = token.end();
            }
        }
        sql.text.append(text, copied, span.token(span.to() - 1).end());
        return sql;
    }

    public static Parameter parameter(Token token, List<@Nullable Parameter> bound) throws SQLException {
        Parameter parameter = token.link() >= 0 && token.link() < bound.size() ? bound.get(token.link()) : null;
        if (parameter == null) {
            throw new SQLException("No value specified for parameter " + (token.link() + 1) + ".", "07001");
        }
        return parameter;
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

    public boolean hasParameters() {
        return !parameters.isEmpty();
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
