package dev.tenon.server.internal.config;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Reads a small file that a person saved: UTF-8, or UTF-16 with a byte order mark as Windows PowerShell writes it. */
final class TextFile {
    private static final int MAX_BYTES = 1 << 20;

    private TextFile() {}

    static String read(Path file, String what) {
        String subject = "The " + what + " " + file;
        String notText = subject + " is neither UTF-8 nor UTF-16 with a byte order mark. Save it as UTF-8.";
        StringWriter text = new StringWriter();
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw new StartupException(subject + " is larger than 1 MB. Is it the right file?");
            }
            new UnicodeReader(new ByteArrayInputStream(bytes)).transferTo(text);
        } catch (NoSuchFileException e) {
            throw new StartupException(subject + " does not exist.", e);
        } catch (CharacterCodingException e) {
            throw new StartupException(notText, e);
        } catch (IOException e) {
            throw new StartupException("Cannot read the " + what + " " + file + ": " + e, e);
        }
        // UTF-16 with no mark decodes without an error, with a zero beside every letter.
        if (text.toString().contains("\0")) {
            throw new StartupException(notText);
        }
        return text.toString();
    }
}
