package dev.tenon.tcc.internal;

import com.fasterxml.jackson.annotation.JsonAutoDetect.Visibility;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.MapperFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.datatype.jdk8.Jdk8Module;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import java.io.IOException;
import java.io.Writer;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An action's arguments as a JSON array, in ASCII so that no database's character set can change it. The types come
 * from the action's definition, never from the stored text.
 */
final class ArgumentCodec {
    static final int MAX_CHARS = 1 << 20;

    // Fields, not getters: a computed getter could not be read back, and a field with no getter would be lost.
    private final ObjectMapper json = JsonMapper.builder()
            .visibility(PropertyAccessor.FIELD, Visibility.ANY)
            .visibility(PropertyAccessor.GETTER, Visibility.NONE)
            .visibility(PropertyAccessor.IS_GETTER, Visibility.NONE)
            .visibility(PropertyAccessor.SETTER, Visibility.NONE)
            .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
            .enable(MapperFeature.PROPAGATE_TRANSIENT_MARKER)
            .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
            .enable(SerializationFeature.WRITE_DATES_WITH_ZONE_ID)
            .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS, SerializationFeature.FAIL_ON_EMPTY_BEANS)
            .disable(DeserializationFeature.ADJUST_DATES_TO_CONTEXT_TIME_ZONE)
            .disable(DeserializationFeature.ACCEPT_FLOAT_AS_INT)
            .addModules(new Jdk8Module(), new JavaTimeModule())
            .build();

    /** Also reads the text back, so that an argument fails its try rather than, for ever, its confirm. */
    String write(ActionDefinition action, List<? extends @Nullable Object> arguments) {
        try {
            Writer text = new BoundedWriter();
            json.writeValue(text, arguments.toArray());
            List<@Nullable Object> unused = read(action, text.toString());
            return text.toString();
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "Cannot store the arguments of action '" + action.name() + "' as JSON and read them back: "
                            + e.getMessage(),
                    e);
        }
    }

    /** An unknown field is an error: it may be one that was renamed, whose value would silently turn to zero. */
    List<@Nullable Object> read(ActionDefinition action, String text) throws IOException {
        List<@Nullable Object> arguments = new ArrayList<>();
        try (JsonParser parser = json.createParser(text)) {
            parser.nextToken();
            for (Type type : action.argumentTypes()) {
                if (parser.nextToken() == JsonToken.END_ARRAY) {
                    throw new IOException("fewer arguments were stored than the action now takes.");
                }
                arguments.add(json.readValue(parser, json.constructType(type)));
            }
            if (parser.nextToken() != JsonToken.END_ARRAY) {
                throw new IOException("more arguments were stored than the action now takes.");
            }
        }
        return arguments;
    }

    /** Stops a huge argument before all of it has been written. */
    private static final class BoundedWriter extends Writer {
        private final StringBuilder text = new StringBuilder();

        @Override
        public void write(char[] chars, int offset, int length) throws IOException {
            if (text.length() + length > MAX_CHARS) {
                throw new IOException("they are above the limit of " + MAX_CHARS + " bytes. Pass an id instead.");
            }
            text.append(chars, offset, length);
        }

        @Override
        public void flush() {}

        @Override
        public void close() {}

        @Override
        public String toString() {
            return text.toString();
        }
    }
}
