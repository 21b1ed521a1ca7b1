package dev.tenon.jdbc;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.ByteArrayInputStream;
import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.Date;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import javax.sql.rowset.serial.SerialBlob;
import javax.sql.rowset.serial.SerialClob;

/** One execution in a case's work. Running it gives a transcript of all that the caller can observe. */
record Step(
        String sql,
        List<JsonElement> params,
        List<List<JsonElement>> batch,
        List<String> statements,
        List<String> keys,
        boolean fails) {
    private static final Pattern WRITE_WITH_NO_RESULT =
            Pattern.compile("(?is)\\s*(INSERT|UPDATE|DELETE|REPLACE)\\b(?!.*(RETURNING|;\\s*\\S)).*");

    /** The order of its rows is the planner's choice. */
    private static final Pattern JOINED_WRITE =
            Pattern.compile("(?is).*\\b(UPDATE|DELETE\\s+FROM)\\s.*\\b(FROM|USING)\\b.*");

    /**
     * @param likeAnOrm whether writes ask for generated keys and use {@code executeUpdate}
     * @param withValues whether the transcript holds the cells of results, or only their number
     */
    record Manner(boolean likeAnOrm, boolean withValues, UnaryOperator<String> expand) {}

    static Step of(String sql) {
        return new Step(sql, null, null, null, null, false);
    }

    boolean changesSession() {
        return sql != null && sql.matches("(?s)(SET|USE) .*");
    }

    List<String> run(Connection connection, Manner manner) throws SQLException {
        List<String> transcript = new ArrayList<>(List.of("> " + (sql == null ? statements : sql)));
        try {
            execute(connection, manner, transcript);
        } catch (SQLException failure) {
            if (!fails) {
                throw failure;
            }
            transcript.add("fails with state " + failure.getSQLState() + ", code " + failure.getErrorCode());
            if (failure instanceof BatchUpdateException partial) {
                transcript.add("counts " + Arrays.toString(partial.getUpdateCounts()));
            }
        }
        return transcript;
    }

    private void execute(Connection connection, Manner manner, List<String> transcript) throws SQLException {
        String text = sql == null ? "" : manner.expand().apply(sql);
        boolean asUpdate =
                manner.likeAnOrm() && WRITE_WITH_NO_RESULT.matcher(text).matches();
        boolean wantsKeys = asUpdate || keys != null;
        try (Statement statement = create(connection, text, asUpdate)) {
            if (batch != null || statements != null) {
                transcript.add("counts " + Arrays.toString(executeBatch(statement)));
            } else if (wantsKeys) {
                transcript.add("count " + executeUpdate(statement, text));
            } else {
                describeResults(statement, executeAny(statement, text), manner, transcript);
            }
            if (wantsKeys) {
                transcript.add("keys " + describe(statement.getGeneratedKeys(), manner));
            }
            for (SQLWarning warning = statement.getWarnings(); warning != null; warning = warning.getNextWarning()) {
                transcript.add("warning " + warning.getErrorCode() + " " + warning.getMessage());
            }
        }
    }

    private Statement create(Connection connection, String text, boolean asUpdate) throws SQLException {
        if (params == null && batch == null) {
            return connection.createStatement();
        }
        if (keys != null) {
            return connection.prepareStatement(text, keys.toArray(String[]::new));
        }
        return asUpdate
                ? connection.prepareStatement(text, Statement.RETURN_GENERATED_KEYS)
                : connection.prepareStatement(text);
    }

    private int[] executeBatch(Statement statement) throws SQLException {
        if (statements != null) {
            for (String entry : statements) {
                statement.addBatch(entry);
            }
        } else {
            for (List<JsonElement> entry : batch) {
                bound(statement, entry).addBatch();
            }
        }
        return statement.executeBatch();
    }

    private int executeUpdate(Statement statement, String text) throws SQLException {
        if (params != null) {
            return bound(statement, params).executeUpdate();
        }
        return keys == null
                ? statement.executeUpdate(text, Statement.RETURN_GENERATED_KEYS)
                : statement.executeUpdate(text, keys.toArray(String[]::new));
    }

    private boolean executeAny(Statement statement, String text) throws SQLException {
        return params == null
                ? statement.execute(text)
                : bound(statement, params).execute();
    }

    private void describeResults(Statement statement, boolean first, Manner manner, List<String> transcript)
            throws SQLException {
        for (boolean rows = first; rows || statement.getUpdateCount() != -1; rows = statement.getMoreResults()) {
            transcript.add(
                    rows
                            ? "rows " + describe(statement.getResultSet(), manner)
                            : "count " + statement.getUpdateCount());
        }
    }

    private String describe(ResultSet result, Manner manner) throws SQLException {
        try (result) {
            List<String> rows = Sandbox.rows(result);
            if (rows.isEmpty()) {
                return "none";
            }
            if (sql != null && JOINED_WRITE.matcher(sql).matches()) {
                Collections.sort(rows);
            }
            ResultSetMetaData shape = result.getMetaData();
            List<String> columns = new ArrayList<>();
            for (int column = 1; column <= shape.getColumnCount(); column++) {
                columns.add(shape.getColumnLabel(column) + ":" + shape.getColumnType(column));
            }
            return columns + " " + (manner.withValues() ? rows : rows.size());
        }
    }

    private static PreparedStatement bound(Statement statement, List<JsonElement> values) throws SQLException {
        PreparedStatement prepared = (PreparedStatement) statement;
        for (int index = 1; index <= values.size(); index++) {
            JsonElement value = values.get(index - 1);
            if (value == null || value.isJsonNull()) {
                prepared.setObject(index, null);
            } else if (value.isJsonObject()) {
                bindTyped(prepared, index, value.getAsJsonObject());
            } else if (value.getAsJsonPrimitive().isString()) {
                prepared.setString(index, value.getAsString());
            } else if (value.getAsString().contains(".")) {
                prepared.setBigDecimal(index, new BigDecimal(value.getAsString()));
            } else {
                prepared.setInt(index, value.getAsInt());
            }
        }
        return prepared;
    }

    private static void bindTyped(PreparedStatement statement, int index, JsonObject typed) throws SQLException {
        String kind = typed.keySet().iterator().next();
        JsonElement value = typed.get(kind);
        switch (kind) {
            case "bytes" -> statement.setBytes(index, bytes(value));
            case "stream" -> statement.setBinaryStream(index, new ByteArrayInputStream(bytes(value)));
            case "blob" -> statement.setBlob(index, new SerialBlob(bytes(value)));
            case "reader" -> statement.setCharacterStream(index, new StringReader(value.getAsString()));
            case "clob" ->
                statement.setClob(index, new SerialClob(value.getAsString().toCharArray()));
            case "date" -> statement.setDate(index, Date.valueOf(value.getAsString()));
            case "timestamp" -> statement.setTimestamp(index, Timestamp.valueOf(value.getAsString()));
            case "integers" -> {
                Object[] elements = value.getAsJsonArray().asList().stream()
                        .map(JsonElement::getAsInt)
                        .toArray();
                statement.setArray(index, statement.getConnection().createArrayOf("integer", elements));
            }
            default -> throw new IllegalArgumentException("No such kind of parameter: " + kind);
        }
    }

    private static byte[] bytes(JsonElement hex) {
        return HexFormat.of().parseHex(hex.getAsString());
    }
}
