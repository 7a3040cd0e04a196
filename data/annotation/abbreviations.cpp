#include "data/annotation/abbreviations.h"

#include <unicode/uchar.h>

#include <string>
#include <unordered_map>
#include <unordered_set>

#include "data/annotation/parsing.h"
#include "data/tokenizer/unicode.h"

namespace kronika::data {
namespace {

// Each list runs Czech, German, Latvian, Estonian, English. A word in lower case also matches with capitals.
constexpr std::string_view kTitles =
    "dr mudr judr phdr rndr mvdr thdr paeddr ing mgr bc prof doc sv pí sl dp vdp gen plk pplk mjr kpt npor por "
    "např tzv tj tzn resp mj zv roz nar ul nám okr kupř popř příp Frant Fr Jos Ant Václ Jar Jindř Vlad Vl Al Ferd "
    "Rud Lad Vojt Zd Bedř Em Jiř Ludv "
    "hr hrn frl geb bzw vgl sog ca inkl ggf evtl kgl königl kaiserl dipl geh St Joh Friedr Wilh Heinr Chr Gottl Ludw "
    "piem sk apm akad "
    "nn nt vt lp "
    "mr mrs ms messrs rev hon capt col lt sgt gov mt vs cf e.g i.e Wm Chas Geo Thos";
constexpr std::string_view kAbbreviations =
    "čp čís str roč sb tř hod tis mld ml odst písm obr kap čsl čs něm hl řed říd uč "
    "nr abs bd mio mrd jh jhdt bes allg betr tel hrsg aufl geg gebr "
    "lpp gs plkst tūkst milj utml "
    "lk saj mnt tn snd "
    "jr sr co corp inc ltd bros dept ave vol pp approx feb febr apr aug sep sept oct okt dec dez";
constexpr std::string_view kClosing =
    "atd apod aj atp kč kčs zl hal kg km cm mm ha usw etc ff mk pf pfg utt u.c jne jm jt jms";
constexpr std::string_view kBeforeNumber = "no art fig min max jan mar jun jul tab par sec pol nov mil";
constexpr std::string_view kSentenceOpeners =
    "A Ale V Ve Na Po Při Pro Za Do Od Z Ze K Ke S Se O U To Ten Ta Tento Tato Toto Tak Také Pak Potom Když Byl Byla "
    "Bylo Byli Je Jeho Její Dne Roku Tím Proto Však "
    "Der Die Das Den Dem Ein Eine Er Sie Es Wir Ich Im In Am An Auf Aus Bei Mit Nach Von Zu Zum Und Aber Auch Als Wenn "
    "Da Dann Diese Dieser Dies Man So Wie "
    "Un Bet Tas Tā Tad Viņš Viņa Ar Par Pēc Ja Kad Šis Šī "
    "See Ta Tema Nad Aga Kui Ka Ning Kuid Siis Selle "
    "The He She It They We This That There But And On At When After However";

void add_words(std::string_view list, Stem stem, std::unordered_map<std::string_view, Stem>& stems) {
  for (const std::string_view word : split_at(list, ' ')) stems.emplace(word, stem);
}

bool consists_of(std::string_view word, std::string_view characters) {
  return word.find_first_not_of(characters) == std::string_view::npos;
}

}  // namespace

Stem classify_stem(std::string_view word) {
  static const auto stems = [] {
    std::unordered_map<std::string_view, Stem> table;
    add_words(kTitles, Stem::title, table);
    add_words(kAbbreviations, Stem::abbreviation, table);
    add_words(kClosing, Stem::closing, table);
    add_words(kBeforeNumber, Stem::before_number, table);
    return table;
  }();
  constexpr size_t kLongestBytes = 16;
  if (word.empty() || word.size() > kLongestBytes) return Stem::word;
  if (consists_of(word, "0123456789")) return word.size() <= 3 ? Stem::ordinal : Stem::word;

  std::string lower;
  size_t letters = 0;  // since the last dot
  for (std::string_view rest = word; !rest.empty();) {
    const Character character = first_character(rest);
    if (character.code != '.' && !is_letter(character.code)) return Stem::word;
    letters = character.code == '.' ? 0 : letters + 1;
    append_character(u_tolower(static_cast<UChar32>(character.code)), lower);
    rest.remove_prefix(character.bytes);
  }
  if (const auto found = stems.find(word); found != stems.end()) return found->second;
  if (const auto found = stems.find(lower); found != stems.end()) return found->second;
  if (letters == 1) return Stem::abbreviation;
  if (consists_of(word, "IVX")) return Stem::ordinal;
  // Short and without a vowel, or a syllabic l or r; but capitals alone are an acronym.
  const bool unspeakable = letters <= 3 && consists_of(word.substr(1), "bcdfghjkmnpqstvwxz") &&
                           consists_of(lower.substr(0, 1), "bcdfghjklmnpqrstvwxz");
  return letters > 0 && unspeakable ? Stem::abbreviation : Stem::word;
}

bool opens_sentences(std::string_view word) {
  static const auto openers = [] {
    const std::vector<std::string_view> words = split_at(kSentenceOpeners, ' ');
    return std::unordered_set(words.begin(), words.end());
  }();
  return openers.contains(word);
}

}  // namespace kronika::data
