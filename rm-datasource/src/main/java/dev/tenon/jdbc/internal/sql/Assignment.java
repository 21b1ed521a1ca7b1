package dev.tenon.jdbc.internal.sql;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One target of a SET clause.
 *
 * @param value empty if the target is one of a tuple, or an element of an array
 */
public record Assignment(List<String> path, TokenSpan value) {
    static List<Assignment> parse(TokenSpan clause) {
        List<Assignment> assignments = new ArrayList<>();
        for (TokenSpan item : clause.split(",")) {
            int sign = item.find(item.from(), "=", ":=");
            if (sign == item.to()) {
                throw new UnreadableSqlException("an assignment was expected " + item.near(item.from()));
            }
            TokenSpan nothing = item.after(item.to());
            if (item.startsWith("(")) {
                for (TokenSpan target : item.inside(item.from()).split(",")) {
                    assignments.add(new Assignment(target.path(target.from()), nothing));
                }
            } else {
                boolean whole = !item.before(sign).asPath().isEmpty();
                assignments.add(new Assignment(item.path(item.from()), whole ? item.after(sign + 1) : nothing));
            }
        }
        return assignments;
    }

    public String lastName() {
        return path.get(path.size() - 1);
    }

    /** What stands before the last name, if anything does. */
    public @Nullable QualifiedName qualifier() {
        return path.size() == 1 ? null : QualifiedName.of(path.subList(0, path.size() - 1));
    }
}
