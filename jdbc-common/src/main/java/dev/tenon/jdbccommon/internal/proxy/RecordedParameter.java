package dev.tenon.jdbccommon.internal.proxy;

import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.ParameterSetters;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.lang.reflect.Array;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One call that set a parameter, kept so that it can be made again on Tenon's statements. */
public final class RecordedParameter implements Parameter {
    private static final Set<Class<?>> IMMUTABLE = Set.of(
            String.class,
            Boolean.class,
            Character.class,
            Byte.class,
            Short.class,
            Integer.class,
            Long.class,
            Float.class,
            Double.class,
            BigInteger.class,
            BigDecimal.class,
            UUID.class);

    private final Method method;
    private final Object[] arguments;
    private byte @Nullable [] bytes;
    private @Nullable String characters;

    /** The arguments that are Tenon's own copies, as a bit for each index. */
    private int copied;

    public RecordedParameter(Method method, Object[] arguments) {
        this.method = method;
        this.arguments = arguments;
    }

    /** Puts it in its place in a statement's parameters, which are listed by number from 0. */
    public void putIn(List<@Nullable Parameter> parameters) {
        int position = (Integer) arguments[0];
        while (parameters.size() < position) {
            parameters.add(null);
        }
        parameters.set(position - 1, this);
    }

    /** Takes a copy of a value that can be read only once, or that the caller may change. */
    public void detach() throws SQLException {
        Object value = arguments[1];
        long length =
                !method.getName().equals("setObject") && arguments.length > 2 && arguments[2] instanceof Number given
                        ? given.longValue()
                        : -1;
        try {
            if (value instanceof InputStream stream) {
                bytes = length < 0
                        ? stream.readAllBytes()
                        : stream.readNBytes((int) Math.min(length, Integer.MAX_VALUE));
            } else if (value instanceof java.io.Reader reader) {
                characters = read(reader, length < 0 ? Long.MAX_VALUE : length);
            } else {
                // A Calendar may follow the value.
                for (int i = 1; i < arguments.length; i++) {
                    if (arguments[i] instanceof Cloneable) {
                        Object copy = copyOf(arguments[i]);
                        copied |= isSeparate(copy, arguments[i]) ? 1 << i : 0;
                        arguments[i] = copy;
                    }
                }
            }
        } catch (IOException e) {
            throw new SQLException("Cannot read the stream of parameter " + arguments[0] + ": " + e, "22000", e);
        }
    }

    /** Whether the driver was given a stream of which there is no copy. */
    public boolean isSpent() {
        return bytes == null
                && characters == null
                && (arguments[1] instanceof InputStream || arguments[1] instanceof java.io.Reader);
    }

    @Override
    public void bind(PreparedStatement statement, int position) throws SQLException {
        @Nullable Object[] again = arguments.clone();
        again[0] = position;
        if (bytes != null) {
            again[1] = new ByteArrayInputStream(bytes);
        } else {
            again[1] = characters != null ? new StringReader(characters) : JdbcProxy.unproxied(arguments[1]);
        }
        JdbcProxy.call(statement, method, again);
    }

    @Override
    public @Nullable Object value() {
        if (method.getName().equals("setNull")) {
            return null;
        }
        return bytes != null ? bytes : characters != null ? characters : arguments[1];
    }

    @Override
    public boolean isSentAsGiven() {
        return ParameterSetters.keepsValue(method.getName(), arguments);
    }

    @Override
    public boolean isFixed() {
        for (int i = bytes == null && characters == null ? 1 : 2; i < arguments.length; i++) {
            if ((copied & (1 << i)) == 0 && !isImmutable(arguments[i])) {
                return false;
            }
        }
        return true;
    }

    private static boolean isImmutable(@Nullable Object value) {
        return value == null
                || IMMUTABLE.contains(value.getClass())
                || value instanceof Enum
                || value.getClass().getPackageName().equals("java.time");
    }

    /** Whether a change to the original, or to one of its items, leaves the copy as it is. */
    @SuppressWarnings("ReferenceEquality") // What cannot be copied stands for itself.
    private static boolean isSeparate(@Nullable Object copy, @Nullable Object original) {
        if (copy instanceof Object[] copies && original instanceof Object[] originals) {
            return IntStream.range(0, copies.length).allMatch(i -> isSeparate(copies[i], originals[i]));
        }
        return copy != original || isImmutable(copy);
    }

    /** Drivers' own value classes, such as PGobject, are not on Tenon's class path, but have a public clone. */
    @SuppressWarnings("JavaUtilDate") // JDBC takes its subclasses.
    private static Object copyOf(Object value) {
        if (value instanceof java.util.Date date) {
            return date.clone();
        } else if (value instanceof Object[] items) {
            Object[] copy = items.clone();
            Arrays.setAll(copy, i -> items[i] instanceof Cloneable ? copyOf(items[i]) : items[i]);
            return copy;
        } else if (value.getClass().isArray()) {
            Object copy = Array.newInstance(value.getClass().getComponentType(), Array.getLength(value));
            System.arraycopy(value, 0, copy, 0, Array.getLength(value));
            return copy;
        }
        try {
            return value.getClass().getMethod("clone").invoke(value);
        } catch (ReflectiveOperationException noPublicClone) {
            return value;
        }
    }

    private static String read(java.io.Reader reader, long length) throws IOException {
        StringBuilder text = new StringBuilder();
        char[] buffer = new char[8192];
        for (int read = 0; read >= 0 && text.length() < length; ) {
            read = reader.read(buffer, 0, (int) Math.min(buffer.length, length - text.length()));
            text.append(buffer, 0, Math.max(0, read));
        }
        return text.toString();
    }
}
