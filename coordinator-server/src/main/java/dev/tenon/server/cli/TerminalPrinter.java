package dev.tenon.server.cli;

import dev.tenon.server.internal.text.DisplayText;
import dev.tenon.server.internal.text.EnumNames;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Writes lines and tables for people. Whatever applications named or stored is printed as plain text. */
record TerminalPrinter(PrintWriter out) {
    private static final String GAP = "  ";

    void line(String text) {
        out.println(DisplayText.printable(text).stripTrailing());
    }

    void heading(String text) {
        out.println();
        line(text);
    }

    /** A name and its value, unless there is none. */
    void fact(String name, @Nullable Object value) {
        if (value != null && !value.toString().isEmpty()) {
            line(String.format("%-13s %s", name, value));
        }
    }

    /** @param headings separated by two spaces; {@code ifEmpty} stands in for a table with no rows */
    <T> void table(String headings, List<T> items, Function<T, List<?>> toRow, String ifEmpty) {
        if (items.isEmpty()) {
            line(ifEmpty);
            return;
        }
        List<List<?>> rows = new ArrayList<>();
        rows.add(List.of(headings.split(GAP, -1)));
        items.forEach(item -> rows.add(toRow.apply(item)));
        int[] widths = new int[rows.get(0).size()];
        for (List<?> row : rows) {
            Arrays.setAll(
                    widths,
                    column -> Math.max(widths[column], cell(row.get(column)).length()));
        }
        for (List<?> row : rows) {
            line(IntStream.range(0, widths.length)
                    .mapToObj(column -> String.format("%-" + widths[column] + "s", cell(row.get(column))))
                    .collect(Collectors.joining(GAP)));
        }
    }

    static List<?> row(@Nullable Object... cells) {
        return Arrays.asList(cells);
    }

    /** In its two largest units. */
    static String duration(long millis) {
        long seconds = millis / 1000;
        if (seconds < 60) {
            return seconds == 0 ? millis + "ms" : seconds + "s";
        }
        if (seconds < 3600) {
            return seconds / 60 + "m" + seconds % 60 + "s";
        }
        return seconds < 86_400
                ? seconds / 3600 + "h" + seconds / 60 % 60 + "m"
                : seconds / 86_400 + "d" + seconds / 3600 % 24 + "h";
    }

    private static String cell(@Nullable Object value) {
        String text = value instanceof Enum<?> constant
                ? EnumNames.of(constant)
                : value instanceof List<?> list
                        ? list.stream().map(TerminalPrinter::cell).collect(Collectors.joining(", "))
                        : Objects.toString(value, "");
        return text.isEmpty() ? "-" : DisplayText.printable(text);
    }
}
