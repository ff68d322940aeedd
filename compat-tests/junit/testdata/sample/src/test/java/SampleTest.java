import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.abort;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("sample")
class SampleTest {
    @Test
    void fails() {
        assertEquals("right", "wrong");
    }

    @Test
    void passes() {
        assertEquals("handed over", System.getProperty("sample"));
    }

    @Test
    void skips() {
        abort("not today");
    }
}
