package dev.tenon.jdbc.internal.undo.branch;

import java.sql.Savepoint;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** The savepoints of one local transaction, each with the size that the journal had when it was set. */
final class ApplicationSavepoints {
    private record Mark(@Nullable Savepoint handle, String name, int size) {}

    private final List<Mark> marks = new ArrayList<>();
    private final BiPredicate<String, String> sameName;

    ApplicationSavepoints(BiPredicate<String, String> sameName) {
        this.sameName = sameName;
    }

    void add(@Nullable Savepoint handle, String name, int journalSize) {
        marks.add(new Mark(handle, name, journalSize));
    }

    /** Drops the later ones. Returns the journal's size at the savepoint, or -1 if it is not known. */
    int restore(@Nullable Savepoint handle, String name) {
        int index = find(handle, name);
        if (index < 0) {
            return -1;
        }
        marks.subList(index + 1, marks.size()).clear();
        return marks.get(index).size;
    }

    /** Later ones are kept, because H2 keeps them. */
    void release(@Nullable Savepoint handle, String name) {
        int index = find(handle, name);
        if (index >= 0) {
            marks.remove(index);
        }
    }

    void clear() {
        marks.clear();
    }

    /** Drivers send a named savepoint by its name, which the database takes for the newest of that name. */
    private int find(@Nullable Savepoint handle, String name) {
        for (int i = marks.size() - 1; i >= 0; i--) {
            Mark mark = marks.get(i);
            if (name.isEmpty() ? Objects.equals(mark.handle, handle) : sameName.test(mark.name, name)) {
                return i;
            }
        }
        return -1;
    }
}
