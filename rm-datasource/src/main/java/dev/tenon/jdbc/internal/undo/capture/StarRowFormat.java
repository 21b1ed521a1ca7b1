package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Images that end in {@code table.*}, so that the result's metadata shows a changed table at no cost. Before it stand
 * the lock forms, then the columns that the star leaves out or the driver would spoil.
 */
public abstract class StarRowFormat implements RowFormat {
    /** The shape of a table as a query sees it, for {@link TableDefinition#shape}. It fails if there is no such table. */
    public static String shapeOf(SqlRunner runner, String table) throws SQLException {
        return runner.query(Sql.of("SELECT * FROM " + table + " WHERE 1 = 0"), result -> shape(result, 1));
    }

    @Override
    public String image(Table table, String qualifier) {
        StringBuilder list = new StringBuilder();
        table.lockForms()
                .forEach(form -> list.append(form.replace(Sql.HOLE, qualifier)).append(", "));
        for (int i = 0; i < table.columns().size(); i++) {
            if (isListed(table.column(i))) {
                list.append(selectItem(table.column(i), Sql.of(qualifier + "." + table.columnSql(i)))
                                .text())
                        .append(", ");
            }
        }
        return list.append(qualifier).append(".*").toString();
    }

    @Override
    public boolean hasShapeOf(Table table, ResultSet result, int first) throws SQLException {
        return shape(result, starPosition(table, first))
                .equals(table.definition().shape());
    }

    @Override
    public RowImage row(Table table, ResultSet result, int first) throws SQLException {
        int listed = first;
        List<@Nullable ByteString> forms = new ArrayList<>(table.lockForms().size());
        while (forms.size() < table.lockForms().size()) {
            forms.add(RowImage.utf8(result.getString(listed++)));
        }
        int star = starPosition(table, first);
        List<@Nullable ByteString> values = new ArrayList<>(table.columns().size());
        for (Column column : table.columns()) {
            values.add(value(column, result, isListed(column) ? listed++ : star));
            star += column.is(Trait.INVISIBLE) ? 0 : 1;
        }
        return new RowImage(values, forms);
    }

    private static int starPosition(Table table, int first) {
        int position = first + table.lockForms().size();
        for (Column column : table.columns()) {
            position += isListed(column) ? 1 : 0;
        }
        return position;
    }

    private static boolean isListed(Column column) {
        return !column.imageTemplate().isEmpty() || column.is(Trait.INVISIBLE);
    }

    private static String shape(ResultSet result, int first) throws SQLException {
        ResultSetMetaData metadata = result.getMetaData();
        StringBuilder shape = new StringBuilder();
        for (int i = first; i <= metadata.getColumnCount(); i++) {
            shape.append(metadata.getColumnLabel(i)).append(':');
            shape.append(metadata.getColumnType(i)).append(' ');
        }
        return shape.toString();
    }
}
