// Delimited text: arrays, tables and ratings.

#include <cmath>
#include <random>

#include "runtime/io/tables/csv_writer.h"
#include "runtime/io/tables/ratings.h"
#include "runtime/io/tables/tables.h"
#include "tests/io/support.h"

namespace nnp::testing {
namespace {

using namespace io;
using Strings = std::vector<std::string>;

Numbers numbers(const Member& column) { return std::get<Array>(column.data).to_vector(); }
Strings strings(const Member& column) { return std::get<Texts>(column.data).items; }

TEST(Csv, ReadsAnArrayHoweverItWasSaved) {
  for (const char* saved : {
           "1,2.5,3\n4,5,-6\n",
           "\uFEFF1,2.5,3\r\n4,5,-6",
           "1,2.5,3\r4,5,-6\r",
           "a\tb\tc\n1\t2.5\t3\n4\t5\t-6\n",
           "a;b;c\n1;2,5;3\n4;5;-6\n",
           "1;2,500;3\n4;5;-6\n",
           "\"1\",\"2,5\",\"3\"\n\"4\",\"5\",\"-6\"\n",
           "\n1, 2.5 ,+3,\n,,,\n  \n4,5e0,-6,\n\n",
           "My data\n1,2.5,3\n4,5,-6\n",
           "My data,,\n,,\na,b,c\n1,2.5,3\n4,5,-6\n",
           "Exported,today\n\na,b,c\n1,2.5,3\n4,5,-6\n",
           "# a b c\n1 2.5  3\n 4 5 -6 \n",
           "My data,,\n,,\n1,2.5,3\n4,5,-6\n",
           ",0,1,2\n0,1.0,2.5,3.0\n1,4.0,5.0,-6.0\n",  // pandas
           ",a,b,c\n7,1,2.5,3\n3,4,5,-6\n",
           "\"\",\"V1\",\"V2\",\"V3\"\n\"Ana\",1,2.5,3\n\"Bo\",4,5,-6\n",  // R
           "列1,列2,列3\n1,2.5,3\n4,5,-6\n",
           "\"a\" \"b\" \"c\"\n\"1\" 1 2.5 3\n\"2\" 4 5 -6\n",
           ",7,8,9\nAna,1,2.5,3\nBo,4,5,-6\n",
           "2024-05-01,08:00,1/2\n1,2.5,3\n4,5,-6\n",
           "Data,,,\n,0,1,2\n0,1,2.5,3\n1,4,5,-6\n",
           "Team:,Kitchen,2024\n\na,b,c\n1,2.5,3\n4,5,-6\n",
           "# by me, today, here\na,b,c\n1,2.5,3\n4,5,-6\n",
           "sep=|\n1|2.5|3\n4|5|-6\n",
       }) {
    const Array array = read_csv_array(file(saved));
    EXPECT_EQ(array.shape(), (Shape{2, 3})) << saved;
    EXPECT_EQ(array.to_vector(), (Numbers{1, 2.5, 3, 4, 5, -6})) << saved;
  }
}

TEST(Csv, MissingCellsAreUnknown) {
  const Array array = read_csv_array(file(",NA,?,NaN,7\n1,2,3,4,5\n"));
  ASSERT_EQ(array.shape(), (Shape{2, 5}));
  for (std::size_t at = 0; at < 10; ++at) EXPECT_EQ(std::isnan(array[at]), at < 4);
}

TEST(Csv, SmallNumbersTakeAByteEach) {
  std::string rows;
  for (int row = 0; row < 1000; ++row) rows += text("{},255\n", row % 200);
  EXPECT_NE(read_csv_array(file(rows)).palette(), nullptr);
}

TEST(Csv, TellsOfATitle) {
  Strings warnings;
  read_csv_array({"f", "\n# x y\n1 2\n3 4\n", [&](const std::string& line) { warnings.push_back(line); }});
  EXPECT_EQ(warnings, Strings{"f:2: `# x y` is taken for a title, and left out"});
  EXPECT_TRUE(refuses([] { read_csv_array({"f", "Title\n1,2,3\n4,5,6\n"}); }, "f:1: "));
}

File named(std::string name, std::string bytes) { return {std::move(name), std::move(bytes), file("").warn}; }

TEST(Csv, ATieOfSeparatorsGoesToTheExtension) {
  EXPECT_EQ(read_csv_array(named("a.csv", "1,2\t\n3,4\t\n")).to_vector(), (Numbers{1, 2, 3, 4}));
  EXPECT_EQ(read_csv_array(named("a.tsv.gz", "1,2\t\n3,4\t\n")).to_vector(), (Numbers{1.2, 3.4}));
  EXPECT_TRUE(refuses([] { read_csv_array(named("a.txt", "1,2\t\n3,4\t\n")); }, "pass `separator"));
  for (const char* saved : {"1,2;\n3,4;\n", "Lee, Bo;Paris\nKim, Al;Rome\n"})
    EXPECT_TRUE(refuses([&] { read_csv_table(named("a.csv", saved)); }, "pass `separator")) << saved;
  // Decimal commas and quotes make no tie.
  for (const char* saved : {"1,5;2\n3,5;4\n", "1,5\t2\n3,5\t4\n"})
    EXPECT_EQ(read_csv_array(named("a.csv", saved)).to_vector(), (Numbers{1.5, 2, 3.5, 4})) << saved;
  EXPECT_EQ(strings(read_csv_table(file("x,\"p;q\"\n1,\"a;b\"\n"))[1]), Strings{"a;b"});
}

TEST(Csv, NumbersAfterAnEmptyCornerAreNeverGuessedToBeData) {
  for (const char* saved : {",0,1,2\n7,1,0,1\n", ",2021,2022\n0,5,6\n"}) {
    EXPECT_TRUE(refuses([&] { read_csv_array(file(saved)); }, "f:1: this row may number the columns")) << saved;
    EXPECT_EQ(read_csv_array(file(saved), {.header = true}).shape()[0], 1) << saved;
    EXPECT_EQ(read_csv_array(file(saved), {.header = false}).shape()[0], 2) << saved;
  }
  EXPECT_EQ(read_csv_array(file(",0\n0,7\n1,8\n")).to_vector(), (Numbers{7, 8}));
}

TEST(Csv, NumbersAreWrittenPlainlyAndReadAsData) {
  for (const char* saved : {"0,1,2\n3,4,5\n", "0\n0.5\n", "1,2\n2,2\n3,5\n6,9\n", "1152921504606846976\n1e+300\n"})
    EXPECT_EQ(encode_csv(read_csv_array(file(saved)), ','), saved);
  EXPECT_EQ(read_csv_array(file(encode_csv(Array(), ','))).size(), 0);
  Strings warnings;
  const File counting{"f", "0,1,2\n1,0,1\n", [&](const std::string& line) { warnings.push_back(line); }};
  EXPECT_EQ(read_csv_array(counting, {.header = true}).size(), 3);
  EXPECT_EQ(read_csv_array(counting).size(), 6);
  EXPECT_EQ(read_csv_array({"f", "\n1\n\n3\n\n", counting.warn}).size(), 2);
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_TRUE(warnings[1].starts_with("f:3: blank lines are left out"));
  EXPECT_TRUE(warnings[0].starts_with("f:1: this row is read as data"));
}

TEST(Csv, LabelledTotalsAndNotesAreNeverGuessedToBeData) {
  const std::string table = "name,x,y\nAna,1,-2\nBo,2,4.5\nCy,3,4\n";
  for (const auto& [end, rows] :
       {std::pair("Total,6,\n", 1U), {"Sum,6,\nAverage :,2,\n", 2}, {"TOTAL:,6,\n\nSource: me,,\n", 2}}) {
    const File saved = file(table + end);
    EXPECT_TRUE(refuses([&] { read_csv_table(saved); },
                        text("f:5: this row may be totals or a note; pass `footer = {}`", rows)));
    EXPECT_EQ(numbers(read_csv_table(saved, {.footer = rows})[1]), (Numbers{1, 2, 3})) << end;
    EXPECT_EQ(numbers(read_csv_table(saved, {.footer = 0})[1]).size(), 3 + rows) << end;
  }
  for (const char* data : {"Total Recall,6,6.5\n", "\"Total\",6,6.5\n"})
    EXPECT_EQ(numbers(read_csv_table(file(table + data))[1]).size(), 4) << data;
  EXPECT_TRUE(refuses([] { read_csv_array(file("1,2\n"), {.footer = 1}); }, "leaves none"));
  EXPECT_EQ(encode_csv(Members{{"film", Texts{{2}, {"Totally", "Total"}}}}, ','), "\"film\"\nTotally\n\"Total\"\n");
}

TEST(Csv, NamesTheLineOfAFault) {
  expect_faults([](const File& saved) { read_csv_array(saved); },
                {{"", "f: the file is empty"},
                 {"a,b\n", "f:1: no numbers follow"},
                 {"1,2,3\n4,5,6\n7,8", "f:3: this row has 2 cells, but line 1 has 3"},
                 {"5\n1,2,3\n4,5,6\n", "f:2: this row has 3 cells, but line 1 has 1"},
                 {"a,b\n1,2,3\n4,5,6\n", "f:2: this row has 3 cells"},
                 {"x\n1,5\n2,5\n", "f:2: this row has 2 cells"},
                 {"1,2\n3,x\n", "f:2: `x` in column 2 is not a number"},
                 {"x,2\n3,4\n", "f:1: `x` in column 1"},
                 {"1,2\n3,\"4\n5,6\n", "f:2: a quote opens here"},
                 {"1\t1,234\n2\t3\n", "f:1: the comma in `1,234` may mark"},
                 {"1;1.200\n2;4.500\n", "f:1: the point in `1.200` may mark"},
                 {"−1,−2\n2,3\n", "f:1: `−1` in column 1"},
                 {"None,None\n1,2\n", "f:1: `None` in column 1"},
                 {"1100\n0101\n", "f:2: `0101` may be one number or a row of bits"},
                 {"5,3,1\n,,\n2,,4\n", "f:2: this row may be blank"},
                 {"1,,3,\n,2,,\n", "f:1: each row ends in an empty cell"},
                 {"1,-9007199254740993\n", "f:1: `-9007199254740993` in column 2 has more digits"},
                 {"#DIV/0!\n2\n", "f:1: `#DIV/0!` in column 1"},
                 {"1kg\n2\n", "f:1: `1kg` in column 1"},
                 {"1;2,5\n1.234;3\n", "`1.234` on line 2 has a point"},
                 {std::string("\xFF\xFE"
                              "1\0,\0",
                              6),
                  "not UTF-8"}});
}

TEST(Table, HoldsTextAndNumbers) {
  const Members table = read_csv_table(
      file("name, age ,ok\n\"Lee, \"\"Bo\"\"\",31,TRUE\n\"a\r\nb\",4,false\nZoe\xCC\x88,5,true\nNA,6,true\n"));
  ASSERT_EQ(table.size(), 3);
  EXPECT_EQ(strings(table[0]), (Strings{"Lee, \"Bo\"", "a\nb", "Zo\xC3\xAB", ""}));
  EXPECT_EQ(table[1].name, "age");
  EXPECT_EQ(numbers(table[1]), (Numbers{31, 4, 5, 6}));
  EXPECT_TRUE(std::get<Array>(table[2].data).is_boolean());
}

TEST(Table, KnowsDataFromAHeader) {
  EXPECT_EQ(strings(read_csv_table(file("left,y\nright,y\nleft,n\n"))[1]), (Strings{"y", "y", "n"}));
  EXPECT_EQ(numbers(read_csv_table(file("name hours\nAna 8\nBo 7\n"))[1]), (Numbers{8, 7}));
  EXPECT_EQ(strings(read_csv_table(file("room\nRoom 1\nRoom 2\n"))[0]), (Strings{"Room 1", "Room 2"}));
  EXPECT_EQ(strings(read_csv_table(file("id\n007\n07\n"))[0]), (Strings{"007", "07"}));
  EXPECT_EQ(read_csv_table(file("1,2\n3,4\n"))[1].name, "column1");
  EXPECT_EQ(read_csv_table(file("id,2020\n1,4\n"))[1].name, "2020");
  EXPECT_EQ(strings(read_csv_table(file("id\n007\n"), {}, Strings{"id"})[0]), Strings{"007"});
  for (const std::string id : {"9007199254740993", "-9007199254740993", "+9007199254740993"})
    EXPECT_EQ(strings(read_csv_table(file("id\n1\n" + id))[0]), (Strings{"1", id}));
  expect_faults([](const File& saved) { read_csv_table(saved); },
                {{"Ana,31\nBo,22\n", "f:1: this row is only partly text"},
                 {"Ana,NA\nBo,22\n", "f:1: this row is only partly text"},
                 {"Roster,,\nName,1,2\nCy,3,4\n", "f:1: `Roster,,` may be a title"},
                 {"Roster, May\n\nname,shift\nAna,early\n", "pass `skip = 2`"},
                 {"Ana,,\nBo,x,y\nCy,z,w\n", "f:1: `Ana,,` may be a title or part of the table"},
                 {"a,b\n1,2\na,b\n3,4\n", "f:3: `a` is not a number"},
                 {"a,a\n1,2\n", "f:1: two columns are named `a`"},
                 {"n,x\n\"a\nb\",1\nb,2\nc,#DIV/0!\n", "f:5: `#DIV/0!` is not a number"},
                 {"n,x\nZo\xEB,1\n", "f:2: `Zo\\xeb` is not UTF-8"}});
}

TEST(Table, TextStaysText) {
  const Strings awkward = {"=1+1", "-2",  "@a",  "+x", "'=q", "'tis", "007", "NA",
                           "true", "a,b", "a;b", "\"", " x ", "a\nb", " "};
  for (const char separator : {',', '\t'}) {
    const std::string saved = encode_csv(Members{{"=name", Texts{{awkward.size()}, awkward}}}, separator);
    EXPECT_TRUE(saved.starts_with("\"'=name\"\n'=1+1\n'-2\n'@a\n'+x\n"));
    const Members table = read_csv_table(file(saved));
    EXPECT_EQ(table[0].name, "=name");
    EXPECT_EQ(strings(table[0]), awkward);
  }
}

TEST(Table, WhatIsSavedIsReadBack) {
  const Strings words = {"a", "b", "Total", "'sum", "#", "# a", "1", "07", "a b", "NA", "", "P1", "x;y", "\"", "1,5"};
  const Numbers values[] = {{0, 1, 2, 3, 4}, {1, 2, 3, 6, 12}, {0.5, 1.25, 1e-7, 1.75, unknown}};
  std::mt19937 random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const std::size_t rows = 1 + random() % 5;
    const char separator = ",\t"[random() % 2];
    Members table;
    for (std::size_t column = 0, width = 1 + random() % 3, first = random() % 8; column < width; ++column) {
      Numbers cells = values[random() % 3];
      cells.resize(rows);
      Texts texts{{rows}, Strings(rows)};
      for (std::string& item : texts.items) item = words[random() % (trial % 2 ? 3 : words.size())];
      texts.items[0] = words[random() % 10];
      table.push_back({words[first + column], random() % 2 ? Data(texts) : Array({rows}, cells)});
    }
    const std::string saved = encode_csv(table, separator);
    ASSERT_NO_THROW(ASSERT_EQ(encode_csv(read_csv_table({"f", saved}), separator), saved)) << saved;
  }
  for (const Array& array : {Array({4, 2}, {1, 1, 2, 2, 3, 3, 6, 6}), Array({2, 1}, {0, 0.5})})
    EXPECT_EQ(read_csv_array(file(encode_csv(array, ','))).to_vector(), array.to_vector());
  EXPECT_EQ(strings(read_csv_table(file(encode_csv(Texts{{2}, {"Ana", "Bo"}}, ',')))[0]), (Strings{"Ana", "Bo"}));
}

TEST(Table, AFirstNameIsNeverAPreamble) {
  for (const char* name : {"sep=x", "\uFEFFa"})
    EXPECT_EQ(read_csv_table(file(encode_csv(Members{{name, Array({1}, {7})}}, ',')))[0].name, name);
}

Numbers triples(const Ratings& ratings) {
  Numbers flat;
  for (const Rating& rating : ratings.entries) {
    flat.insert(flat.end(), {std::get<double>((*ratings.users)[rating.user]),
                             std::get<double>((*ratings.items)[rating.item]), rating.value});
  }
  return flat;
}

TEST(Ratings, ComeInManyLayouts) {
  for (const char* saved : {
           "userId,movieId,rating,timestamp\n10,900,4.5,1\n2,7,3,2\n2,900,1,3\n",
           "10::900::4.5::1\n2::7::3::2\n2::900::1::3\n",
           "10\t900\t4.5\t1\n2\t7\t3\t2\n2\t900\t1\t3\n",
           "Time;Stars;Film ID;User\r\n1;4,5;900;10\r\n2;3;7;2\r\n3;1;900;2\r\n4;;7;10",
           "Ratings\t\t\n\t\t\n1.0e+01\t9.0e+02\t4.5e+00\n2.0e+00\t7.0e+00\t3.0e+00\n2.0e+00\t9.0e+02\t1.0e+00\n",
           "who,iid,score\n10.0,900,4.5\n2,7,3\n2.0,900,1\n",
       }) {
    EXPECT_EQ(triples(read_ratings(file(saved))), (Numbers{2, 7, 3, 2, 900, 1, 10, 900, 4.5})) << saved;
  }
  const Ratings likes = read_ratings(file("Ana,7,like\nBo,007,dislike\n"));
  EXPECT_EQ(*likes.items, (Ratings::Labels{"007", "7"}));
  EXPECT_EQ(levels_of(likes), (Numbers{0, 1}));
  expect_faults([](const File& saved) { read_ratings(saved); },
                {{"1,2,3\n4,5,3\n1,2,4\n", "f:3: this user gave this item another rating on line 1"},
                 {"1,2,3\n1,3,good\n", "f:2: `good` is no rating"},
                 {"1,2,inf\n", "f:1: `inf` is no rating"},
                 {"1,2,3\n,3,4\n", "f:2: the user is missing"},
                 {"user,Up,Heat,Jaws\nAna,1,2,3\n", "f:1: which of"},
                 {"user,Up,Heat\nAna,1,2\n", "f:1: which of"},
                 {"Ana,Up,good\nBo,Up,2\n", "f:1: which of"},
                 {"user,item,rating\n1,2,3\nTotal,2,3\n", "f:3: this row may be totals"},
                 {"user,item,timestamp\n1,2,3\n", "holds the rating?"},
                 {"title,name,rating\nUp,Ana,3\n", "holds the user?"},
                 {"u,i,y\n1,2,1\n", "holds the rating?"},
                 {"0,1,10,4\n1,1,11,3\n", "f:1: the first column counts the rows"},
                 {"user,item,rating\n", "no ratings"}});
}

TEST(Ratings, ARepeatCountsOnceAndTheLatestWins) {
  EXPECT_EQ(triples(read_ratings(file("1,2,3\n1,2,3\n"))), (Numbers{1, 2, 3}));
  for (const auto& [early, late] : {std::pair("99", "100"),
                                    {"1700000000000000001", "1700000000000000002"},
                                    {"2023-12-31", "2024-1-1"},
                                    {"2024/05/01 9:30", "2024/05/01 10:00"},
                                    {"2024-05-01T10:00:00.25+02:00", "2024-05-01T08:00:00.5Z"}}) {
    for (const char* header : {"", "USER,Item,Rating,Date\n"}) {
      const std::string first = text("1,2,3,{}\n", early), second = text("1,2,4,{}\n", late);
      EXPECT_EQ(triples(read_ratings(file(header + first + second))), (Numbers{1, 2, 4})) << late;
      EXPECT_EQ(triples(read_ratings(file(header + second + first))), (Numbers{1, 2, 4})) << late;
    }
  }
  // Only a tie for the latest matters.
  EXPECT_EQ(triples(read_ratings(file("1,2,3,5\n1,2,4,5\n1,2,1,6\n"))), (Numbers{1, 2, 1}));
  for (const char* saved : {"1,2,3,5\n1,2,4,5\n", "1,2,3,\n1,2,4,5\n", "1,2,3,01/02/2024\n1,2,4,02/01/2024\n",
                            "1,2,3,2024-05-01 9:30 PM\n1,2,4,2024-05-01 10:00 AM\n"})
    EXPECT_TRUE(refuses([&] { read_ratings(file(saved)); }, "f:2: this user gave this item another rating")) << saved;
  EXPECT_EQ(triples(read_ratings(file("C,B,A\n3,2,1\n"), {}, {"a", "b", "c"})), (Numbers{1, 2, 3}));
}

}  // namespace
}  // namespace nnp::testing
