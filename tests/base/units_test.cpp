#include "base/units.h"

#include "tests/support/scratch.h"

namespace kronika {

TEST(Units, DurationsAreReadInEveryDocumentedForm) {
  EXPECT_EQ(parse_duration_seconds("90"), 90);
  EXPECT_EQ(parse_duration_seconds("0.5s"), 0.5);
  EXPECT_EQ(parse_duration_seconds("15m"), 900);
  EXPECT_EQ(parse_duration_seconds("24h"), 86400);
  EXPECT_EQ(parse_duration_seconds("2d"), 172800);
  EXPECT_EQ(parse_duration_seconds("23:30:05"), 84605);
  for (const char* wrong : {"", "h", "-5m", "10:30", "1:2:3:4", "5 weeks", "inf", "1::"}) {
    EXPECT_ERROR(parse_duration_seconds(wrong), "is not a duration");
  }
}

TEST(Units, FiguresKeepThreeDigits) {
  EXPECT_EQ(format_count(950), "950");
  EXPECT_EQ(format_count(12345), "12.3k");
  EXPECT_EQ(format_count(999'900), "1.00M");
  EXPECT_EQ(format_bytes(1.5e9), "1.50 GB");
  EXPECT_EQ(format_duration(200), "3 min 20 s");
  EXPECT_EQ(format_duration(18420), "5 h 07 min");
}

}  // namespace kronika
