package dev.tenon.server.internal.config;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;

/** Reads a small file that a person saved: UTF-8, or UTF-16 with a byte order mark as Windows PowerShell writes it. */
final class TextFile {
    private static final int MAX_BYTES = 1 << 20;

    private TextFile() {}

    /** Bytes that are not text become U+FFFD. */
    static String read(Path file, String what) {
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_BYTES + 1);
        } catch (NoSuchFileException e) {
            throw new StartupException("The " + what + " " + file + " does not exist.", e);
        } catch (IOException e) {
            throw new StartupException("Cannot read the " + what + " " + file + ": " + e, e);
        }
        if (bytes.length > MAX_BYTES) {
            throw new StartupException("The " + what + " " + file + " is larger than 1 MB. Is it the right file?");
        }
        boolean wide = bytes.length > 0 && Byte.toUnsignedInt(bytes[0]) >= 0xfe;
        return new String(bytes, wide ? StandardCharsets.UTF_16 : StandardCharsets.UTF_8).replace("\uFEFF", "");
    }
}
